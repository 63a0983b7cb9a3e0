/* The lookups and status reports that all reconcilers share. */
#include "agent/runtime/reconcile.h"

enum {
    PROGRESS_INTERVAL_S = 1,
};

static GPtrArray *list_sources(const Runtime *runtime, const char *target, LinkType type)
{
    g_autoptr(GPtrArray) keys = relations_sources(runtime->relations, target, type);
    GPtrArray *objects = g_ptr_array_sized_new(keys->len);
    for (guint i = 0; i < keys->len; i++)
        g_ptr_array_add(objects, (gpointer)store_get(runtime->store, keys->pdata[i]));
    return objects;
}

GPtrArray *list_holders(const Runtime *runtime, const char *target)
{
    return list_sources(runtime, target, LINK_HOLDS);
}

GPtrArray *list_indexed(const Runtime *runtime, const char *target)
{
    return list_sources(runtime, target, LINK_INDEXED);
}

const Object *first_holder(const Runtime *runtime, const char *target)
{
    g_autoptr(GPtrArray) keys = relations_first_sources(runtime->relations, target, LINK_HOLDS, 1);
    return keys->len ? store_get(runtime->store, keys->pdata[0]) : NULL;
}

const Object *reconcile_find(const ReconcileContext *ctx, KindId kind, const char *name)
{
    return store_find(ctx->runtime->store, kind, object_namespace(ctx->object), name);
}

gboolean reconcile_may_act(ReconcileContext *ctx)
{
    return !object_is_paused(ctx->object) && task_may_start_job(ctx->task);
}

Blocker *reconcile_blocker_for(const ReconcileContext *ctx, Reason reason, KindId kind,
                               const char *name)
{
    return blocker_wait_for(ctx->runtime->store, reason, kind, object_namespace(ctx->object), name);
}

void reconcile_wait_for(ReconcileContext *ctx, Reason reason, KindId kind, const char *name)
{
    blocker_report(ctx->object, reconcile_blocker_for(ctx, reason, kind, name));
}

void reconcile_report_retry(ReconcileContext *ctx, Reason reason, const Backoff *backoff)
{
    g_autofree char *tip = g_strdup_printf("The next try is at %s, after %u that failed.",
                                           backoff->until, backoff->failures);
    status_report(ctx->object, reason, tip, "%s", backoff->cause);
}

void reconcile_report_ready(ReconcileContext *ctx)
{
    status_report(ctx->object, REASON_READY, NULL, "ready for use");
    condition_set_from_summary(ctx->object, "Ready", TRUE);
}

void reconcile_report_paused(ReconcileContext *ctx)
{
    status_report(ctx->object, REASON_PAUSED, "Remove the annotation " PAUSED_ANNOTATION ".",
                  "it is paused, so the agent changes nothing");
}

void reconcile_set_progress(ReconcileContext *ctx, gint64 done, gint64 total)
{
    int tenths = total ? (int)CLAMP(1000 * (double)done / (double)total, 0, 999) : 0;
    text_take(&ctx->object->status.progress, g_strdup_printf("%d.%d%%", tenths / 10, tenths % 10));
}

void reconcile_report_progress(ReconcileContext *ctx, const Progress *progress)
{
    reconcile_set_progress(ctx, progress->done, progress->total);
    task_requeue_after(ctx->task, PROGRESS_INTERVAL_S);
}
