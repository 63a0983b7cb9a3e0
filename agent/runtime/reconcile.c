#include "agent/runtime/reconcile.h"

#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"
#include "agent/runtime/events.h"
#include "agent/runtime/lock.h"

enum {
    MAX_USERS_LISTED = 100,
};

const Reconciler *reconciler_of(const Agent *agent, const json_t *object)
{
    return agent->controllers->reconciler_of(object);
}

void reconcile_add_status(ReconcileContext *ctx)
{
    void (*add_status)(ReconcileContext *) =
        ctx->agent->controllers->add_status[object_kind(ctx->object)->id];
    if (add_status)
        add_status(ctx);
}

static void set_used_by(ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) keys = relations_first_sources(ctx->agent->relations, ctx->task->key,
                                                        LINK_HOLDS, MAX_USERS_LISTED);
    json_put(ctx->status, "usedBy", NULL);
    for (guint i = 0; i < keys->len; i++) {
        g_auto(GStrv) segments = g_strsplit(keys->pdata[i], "/", 3);
        json_array_append_new(json_ensure_array(ctx->status, "usedBy"),
                              json_pack("{s:s, s:s*, s:s}", "kind", segments[0], "namespace",
                                        *segments[1] ? segments[1] : NULL, "name", segments[2]));
    }
}

static void store_status(ReconcileContext *ctx)
{
    set_used_by(ctx);
    json_put(ctx->status, "observedGeneration",
             json_integer(json_integer_at(ctx->object, "metadata.generation")));
    json_t *stored = json_at(ctx->object, "status");
    if (json_same(stored, ctx->status))
        return;

    /* Stored objects are immutable, so the copy can share the unchanged fields. */
    g_autoptr(json_t) updated = json_copy(ctx->object);
    json_put(updated, "metadata", json_copy(json_at(ctx->object, "metadata")));
    json_put(updated, "status", json_incref(ctx->status));
    store_put(ctx->agent->store, updated);
    if (reconciler_of(ctx->agent, updated)->clean_up &&
        !json_same_at(stored, ctx->status, "summary.state"))
        events_record_summary(ctx->agent, updated);
}

/* Returns whether the object is gone. */
static gboolean reconcile_deletion(ReconcileContext *ctx)
{
    const Reconciler *reconciler = reconciler_of(ctx->agent, ctx->object);
    /* `deletingParts` outlives the foreground finalizer, so that the children are not recreated
     * while another finalizer keeps their owner. */
    if (deletion_is_in_foreground(ctx->object) && dependents_are_children(ctx->object))
        json_put(ctx->status, "deletingParts", json_true());
    json_t *awaited = NULL;
    ctx->object = deletion_collect(ctx->agent, ctx->object, &awaited);
    if (!object_is_deleting(ctx->object)) {
        if (reconciler->reconcile)
            reconciler->reconcile(ctx);
        return FALSE;
    }

    const char *tip = NULL;
    g_autofree char *blocker = deletion_blocker(ctx->agent, ctx->object, &tip);
    if (!blocker && !awaited) {
        if (reconciler->clean_up && !reconciler->clean_up(ctx))
            return FALSE;
        deletion_finish(ctx->agent, ctx->object);
        return TRUE;
    }
    if (reconciler->clean_up && json_at(ctx->status, "deletingParts") &&
        !object_is_paused(ctx->object))
        reconciler->clean_up(ctx);
    else if (reconciler->reconcile)
        reconciler->reconcile(ctx);
    if (blocker)
        status_report(ctx->status, "Terminating", "DeletionWaits", tip, "its deletion waits: %s",
                      blocker);
    else
        deletion_report_dependent(ctx->status, awaited);
    return FALSE;
}

void reconcile(Agent *agent, Task *task)
{
    json_t *object = store_get(agent->store, task->key);
    const Reconciler *reconciler = reconciler_of(agent, object);
    json_t *stored = json_at(object, "status");
    g_autoptr(json_t) status = stored ? json_deep_copy(stored) : json_object();
    ReconcileContext ctx = { agent, task, object, status };

    if (!object_is_observed(object))
        backoff_reset(&task->backoff);
    json_t *holder = lock_find_holder(agent, task->key);
    if (holder) {
        agent->controllers->report_locked(&ctx, holder);
    } else if (object_is_deleting(object)) {
        if (reconcile_deletion(&ctx))
            return;
    } else if (reconciler->reconcile) {
        reconciler->reconcile(&ctx);
    }
    if (reconciler->reconcile && store_has(agent->store, task->key))
        store_status(&ctx);
}
