#pragma once

#include "agent/runtime/dry_run_effects.h"
#include "api/problems.h"
#include "api/status.h"
#include "base/progress.h"

/* One look at one object. */
typedef struct {
    Agent *agent;
    Task *task;
    json_t *object;
    json_t *status; /* A copy to change. It is stored afterwards, if it differs. */
} ReconcileContext;

/* What the agent does with a kind. Any member may be NULL. */
typedef struct {
    void (*link)(const json_t *object, Links *links);
    /* The checks that need the stored object, `before`, or other objects. */
    void (*admit)(const Agent *agent, const json_t *before, const json_t *after,
                  Problems *problems);
    void (*dry_run_effects)(DryRunEffects *dry_run_effects, const json_t *edited);
    /* Takes the next step, and describes the object in the status. It may be called at any time,
     * also while the task's job runs, and may remove the object. */
    void (*reconcile)(ReconcileContext *ctx);
    /* Called instead, once nothing holds back a deletion. Returns TRUE when nothing is left. */
    gboolean (*clean_up)(ReconcileContext *ctx);
    /* Whether the garbage collector must keep the object when its owner is deleted. */
    gboolean (*is_protected)(const Agent *agent, const json_t *object);
    /* Returns the stored object if it has cancelled a pending deletion, or else NULL. */
    json_t *(*cancel_deletion)(Agent *agent, const json_t *object);
} Reconciler;

/* What the higher layers plug into the runtime. */
struct Controllers {
    const Reconciler *(*reconciler_of)(const json_t *object);
    /* Called instead of the reconciler while `holder` has locked the object. See lock.h. */
    void (*report_locked)(ReconcileContext *ctx, const json_t *holder);
    /* By kind: adds the status fields that a higher layer owns. May be NULL. */
    void (*add_status[KIND_COUNT])(ReconcileContext *ctx);
};

/* Never NULL. */
const Reconciler *reconciler_of(const Agent *agent, const json_t *object);

/* For reconcilers: adds the status fields that a higher layer owns. */
void reconcile_add_status(ReconcileContext *ctx);

void reconcile(Agent *agent, Task *task);

/* reconcile_context.c */

/* The stored objects that hold `target`, by key, and the first of them or NULL. */
GPtrArray *list_holders(const Agent *agent, const char *target);
json_t *first_holder(const Agent *agent, const char *target);

/* The object of this kind and name that the pass's object can refer to, or NULL. */
json_t *reconcile_find(const ReconcileContext *ctx, KindId kind, const char *name);

/* Whether a job may start: the task is free and the object is not paused. */
gboolean reconcile_may_act(ReconcileContext *ctx);

/* Reports that the object waits for another, which is missing, being deleted or not ready. The
 * other's own cause and tip are passed on. */
void reconcile_wait_for(ReconcileContext *ctx, const char *state, KindId kind, const char *name);
void reconcile_wait_for_in(ReconcileContext *ctx, const char *state, KindId kind,
                           const char *namespace, const char *name);

/* Reports the last failure of a back-off, and when the next try is. */
void reconcile_report_retry(ReconcileContext *ctx, const char *phase, const char *state,
                            const Backoff *backoff);

void reconcile_report_ready(ReconcileContext *ctx);

/* Reports that the next step is held back by the pause. */
void reconcile_report_paused(ReconcileContext *ctx);

/* Puts a percentage below 100 in the status. */
void reconcile_set_progress(ReconcileContext *ctx, gint64 done, gint64 total);

/* The same, and has it looked at again in a second. */
void reconcile_report_progress(ReconcileContext *ctx, const Progress *progress);
