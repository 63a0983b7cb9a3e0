/* The interface between the runtime and each kind's reconciler, and helpers for reconcilers. */
#pragma once

#include "agent/runtime/dry_run_effects.h"
#include "api/problems.h"
#include "api/status.h"
#include "base/progress.h"

/* The state of one reconcile of one object. */
typedef struct {
    Agent *agent;
    Task *task;
    json_t *object;
    json_t *status; /* A mutable copy, which is stored afterwards if it has changed. */
} ReconcileContext;

/* The callbacks for one kind. Any member may be NULL. */
typedef struct {
    void (*link)(const json_t *object, Links *links);
    /* Runs the admission checks that need the stored version, `before`, or other objects. */
    void (*admit)(const Agent *agent, const json_t *before, const json_t *after,
                  Problems *problems);
    void (*dry_run_effects)(DryRunEffects *effects, const json_t *edited);
    /* Takes the next step, and describes the object in the status. It may be called at any time,
     * also while the task's job runs, and may remove the object. */
    void (*reconcile)(ReconcileContext *ctx);
    /* Replaces `reconcile` once nothing blocks a deletion. Returns TRUE when it has finished. */
    gboolean (*clean_up)(ReconcileContext *ctx);
    /* Checks whether the garbage collector must keep the object when its owner is deleted. */
    gboolean (*is_protected)(const Agent *agent, const json_t *object);
    /* Returns the stored object if it has cancelled a pending deletion, or else NULL. */
    json_t *(*cancel_deletion)(Agent *agent, const json_t *object);
} Reconciler;

/* The callbacks that the higher layers give to the runtime. */
struct Controllers {
    const Reconciler *(*reconciler_of)(const json_t *object);
    /* Called instead of the reconciler while `holder` has locked the object. See lock.h. */
    void (*report_locked)(ReconcileContext *ctx, const json_t *holder);
    /* Adds the status fields that a higher layer owns. Indexed by kind; entries may be NULL. */
    void (*add_status[KIND_COUNT])(ReconcileContext *ctx);
};

/* Never returns NULL. */
const Reconciler *reconciler_of(const Agent *agent, const json_t *object);

/* For reconcilers: adds the status fields that a higher layer owns. */
void reconcile_add_status(ReconcileContext *ctx);

void reconcile(Agent *agent, Task *task);

/* reconcile_context.c */

/* Return the objects that hold `target`, sorted by key, or only the first (NULL if none). */
GPtrArray *list_holders(const Agent *agent, const char *target);
json_t *first_holder(const Agent *agent, const char *target);

/* Returns the object of this kind and name in the reconciled object's namespace, or NULL. */
json_t *reconcile_find(const ReconcileContext *ctx, KindId kind, const char *name);

/* Checks that the object is not paused and that its task may start a job. */
gboolean reconcile_may_act(ReconcileContext *ctx);

/* Reports that the object is waiting for another, which is missing, being deleted or not ready. If
 * the other is not ready, its message and tip are included. */
void reconcile_wait_for(ReconcileContext *ctx, const char *state, KindId kind, const char *name);
void reconcile_wait_for_in(ReconcileContext *ctx, const char *state, KindId kind,
                           const char *namespace, const char *name);

/* Reports the last failure of a back-off, and the time of the next attempt. */
void reconcile_report_retry(ReconcileContext *ctx, const char *phase, const char *state,
                            const Backoff *backoff);

void reconcile_report_ready(ReconcileContext *ctx);

/* Reports that the next step is blocked because the object is paused. */
void reconcile_report_paused(ReconcileContext *ctx);

/* Sets `progress` in the status to a percentage, which stays below 100. */
void reconcile_set_progress(ReconcileContext *ctx, gint64 done, gint64 total);

/* Like reconcile_set_progress, and requeues the object after one second. */
void reconcile_report_progress(ReconcileContext *ctx, const Progress *progress);
