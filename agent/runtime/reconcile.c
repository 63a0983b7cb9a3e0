#include "agent/runtime/reconcile.h"

#include "agent/runtime/controllers.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"
#include "agent/runtime/events.h"
#include "agent/runtime/lock.h"

enum {
    MAX_USERS_LISTED = 100,
};

const Reconciler *reconciler_of(const Runtime *runtime, AnyObject any)
{
    return runtime->controllers->reconciler_of(any.object);
}

void reconcile_add_status(ReconcileContext *ctx)
{
    void (*add_status)(ReconcileContext *) =
        ctx->runtime->controllers->add_status[ctx->object->kind->id];
    if (add_status)
        add_status(ctx);
}

void reconcile_reload(ReconcileContext *ctx)
{
    const Object *stored = store_get(ctx->runtime->store, ctx->task->key);
    if (stored && stored != ctx->stored) {
        ctx->stored = stored;
        object_set_all_but_status(ctx->object, stored);
    }
}

static void set_used_by(ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) keys = relations_first_sources(ctx->runtime->relations, ctx->task->key,
                                                        LINK_HOLDS, MAX_USERS_LISTED);
    g_auto(UsedByList) users = { 0 };
    for (guint i = 0; i < keys->len; i++) {
        const Object *user = store_get(ctx->runtime->store, keys->pdata[i]);
        list_append(&users, &(UsedBy){ .kind = user->kind->name,
                                       .namespace = object_namespace(user),
                                       .name = object_name(user) });
    }
    typed_set(&ctx->object->status.used_by, &users);
}

static void store_status(ReconcileContext *ctx)
{
    set_used_by(ctx);
    ctx->object->status.observed_generation = ctx->stored->metadata.generation;
    reconcile_reload(ctx);
    if (object_same_status(ctx->stored, ctx->object))
        return;
    store_put(ctx->runtime->store, ctx->object);
    if (reconciler_of(ctx->runtime, ctx->object)->clean_up &&
        ctx->stored->status.summary.state != ctx->object->status.summary.state)
        events_record_summary(ctx->runtime, ctx->object);
}

/* Returns whether the object is gone. */
static gboolean reconcile_deletion(ReconcileContext *ctx)
{
    const Reconciler *reconciler = reconciler_of(ctx->runtime, ctx->stored);
    /* `deletingParts` outlives the foreground finalizer, so that the children are not recreated
     * while another finalizer keeps their owner. */
    if (deletion_is_in_foreground(ctx->stored) && dependents_are_children(ctx->stored))
        ctx->object->status.deleting_parts = TRUE;
    const Object *awaited = deletion_collect(ctx->runtime, ctx->stored);
    reconcile_reload(ctx);
    if (!object_is_deleting(ctx->stored)) {
        if (reconciler->reconcile)
            reconciler->reconcile(ctx);
        return FALSE;
    }

    const char *tip = NULL;
    g_autofree char *blocker = deletion_blocker(ctx->runtime, ctx->stored, &tip);
    if (!blocker && !awaited) {
        if (reconciler->clean_up && !reconciler->clean_up(ctx))
            return FALSE;
        deletion_finish(ctx->runtime, ctx->stored);
        return TRUE;
    }
    if (reconciler->clean_up && ctx->object->status.deleting_parts &&
        !object_is_paused(ctx->stored))
        reconciler->clean_up(ctx);
    else if (reconciler->reconcile)
        reconciler->reconcile(ctx);
    if (blocker)
        status_report(ctx->object, REASON_DELETION_WAITS, tip, "its deletion waits: %s", blocker);
    else
        deletion_report_dependent(ctx->object, awaited);
    return FALSE;
}

ReconcileContext reconcile_context(Runtime *runtime, Task *task, const Object *stored, Object *copy)
{
    const Controllers *controllers = runtime->controllers;
    return (ReconcileContext){ runtime, controllers->host, controllers->peering, task,
                               stored,  .object = copy };
}

void reconcile(Runtime *runtime, Task *task)
{
    const Object *stored = store_get(runtime->store, task->key);
    const Reconciler *reconciler = reconciler_of(runtime, stored);
    g_autoptr(Object) copy = object_copy(stored);
    ReconcileContext ctx = reconcile_context(runtime, task, stored, copy);

    if (!object_is_observed(stored))
        backoff_reset(&task->backoff);
    const Migration *holder = lock_find_holder(runtime, task->key);
    if (holder) {
        runtime->controllers->report_locked(&ctx, holder);
    } else if (object_is_deleting(stored)) {
        if (reconcile_deletion(&ctx))
            return;
    } else if (reconciler->reconcile) {
        reconciler->reconcile(&ctx);
    }
    if (reconciler->reconcile && store_has(runtime->store, task->key))
        store_status(&ctx);
}
