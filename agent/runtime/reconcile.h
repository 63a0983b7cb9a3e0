/* The interface between the runtime and each kind's reconciler, and helpers for reconcilers. */
#pragma once

#include "agent/runtime/blocker.h"
#include "agent/runtime/dry_run_effects.h"
#include "api/problems.h"
#include "api/status.h"
#include "base/progress.h"

typedef struct Peering Peering;

/* The state of one reconcile of one object. */
typedef struct {
    Runtime *runtime;
    HostState *host;
    Peering *peering;
    Task *task;
    const Object *stored;
    /* A copy in which the reconciler may change the status, which is then stored. Use the member
     * of the object's kind. */
    union {
        Object *object;
        Vm *vm;
        Instance *instance;
        InstanceClass *instance_class;
        InstanceGroup *group;
        Volume *volume;
        Attachment *attachment;
        StorageClass *storage_class;
        VmAddress *address;
        VmClass *vm_class;
        GpuClass *gpu_class;
        Host *host_object;
        Operation *operation;
        Migration *migration;
        Peer *peer;
    };
} ReconcileContext;

typedef struct {
    const Runtime *runtime;
    const HostState *host;
} AdmissionContext;

/* The callbacks for one kind. Any member may be NULL. A callback may declare an AnyObject
 * parameter as a pointer to its own kind. */
typedef struct {
    void (*link)(AnyObject object, Links *links);
    /* Runs the admission checks that need the stored version, `before`, or other objects. */
    void (*admit)(const AdmissionContext *ctx, AnyObject before, AnyObject after,
                  Problems *problems);
    void (*dry_run_effects)(DryRunEffects *effects, AnyObject edited);
    /* Takes the next step, and describes the object in the status. It may be called at any time,
     * also while the task's job runs, and may remove the object. */
    void (*reconcile)(ReconcileContext *ctx);
    /* Replaces `reconcile` once nothing blocks a deletion. Returns TRUE when it has finished. */
    gboolean (*clean_up)(ReconcileContext *ctx);
    /* Checks whether the garbage collector must keep the object when its owner is deleted. */
    gboolean (*is_protected)(const Runtime *runtime, AnyObject object);
    /* Returns the stored object if it has cancelled a pending deletion, or else NULL. */
    const Object *(*cancel_deletion)(Runtime *runtime, AnyObject object);
} Reconciler;

/* Never returns NULL. */
const Reconciler *reconciler_of(const Runtime *runtime, AnyObject any);

/* For reconcilers: adds the status fields that a higher layer owns. */
void reconcile_add_status(ReconcileContext *ctx);

/* `task` is NULL for a step that is taken outside the work queue. */
ReconcileContext reconcile_context(Runtime *runtime, Task *task, const Object *stored,
                                   Object *copy);

void reconcile(Runtime *runtime, Task *task);

/* reconcile_context.c */

/* Return the objects that hold `target`, sorted by key, or only the first (NULL if none). */
GPtrArray *list_holders(const Runtime *runtime, const char *target);
const Object *first_holder(const Runtime *runtime, const char *target);

/* Returns the objects that have a LINK_INDEXED link to `target`, sorted by key. */
GPtrArray *list_indexed(const Runtime *runtime, const char *target);

/* Returns the object of this kind and name in the reconciled object's namespace, or NULL. */
const Object *reconcile_find(const ReconcileContext *ctx, KindId kind, const char *name);

/* Call after storing a new version of the reconciled object. Updates all but the status of the
 * copy, which stays at its address. */
void reconcile_reload(ReconcileContext *ctx);

/* Checks that the object is not paused and that its task may start a job. */
gboolean reconcile_may_act(ReconcileContext *ctx);

/* Return or report blocker_wait_for, for an object in the reconciled object's namespace. */
Blocker *reconcile_blocker_for(const ReconcileContext *ctx, Reason reason, KindId kind,
                               const char *name);
void reconcile_wait_for(ReconcileContext *ctx, Reason reason, KindId kind, const char *name);

/* Reports the last failure of a back-off, and the time of the next attempt. */
void reconcile_report_retry(ReconcileContext *ctx, Reason reason, const Backoff *backoff);

void reconcile_report_ready(ReconcileContext *ctx);

/* Reports that the next step is blocked because the object is paused. */
void reconcile_report_paused(ReconcileContext *ctx);

/* Sets `progress` in the status to a percentage, which stays below 100. */
void reconcile_set_progress(ReconcileContext *ctx, gint64 done, gint64 total);

/* Like reconcile_set_progress, and requeues the object after one second. */
void reconcile_report_progress(ReconcileContext *ctx, const Progress *progress);
