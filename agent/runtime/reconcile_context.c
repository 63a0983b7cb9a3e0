/* The lookups and status reports that all reconcilers share. */
#include "agent/runtime/reconcile.h"

enum {
    PROGRESS_INTERVAL_S = 1,
};

GPtrArray *list_holders(const Agent *agent, const char *target)
{
    g_autoptr(GPtrArray) keys = relations_sources(agent->relations, target, LINK_HOLDS);
    GPtrArray *holders = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++)
        g_ptr_array_add(holders, store_get(agent->store, keys->pdata[i]));
    return holders;
}

json_t *first_holder(const Agent *agent, const char *target)
{
    g_autoptr(GPtrArray) keys = relations_first_sources(agent->relations, target, LINK_HOLDS, 1);
    return keys->len ? store_get(agent->store, keys->pdata[0]) : NULL;
}

json_t *reconcile_find(const ReconcileContext *ctx, KindId kind, const char *name)
{
    return store_find(ctx->agent->store, kind, object_namespace(ctx->object), name);
}

gboolean reconcile_may_act(ReconcileContext *ctx)
{
    return !object_is_paused(ctx->object) && task_may_start_job(ctx->task);
}

void reconcile_wait_for(ReconcileContext *ctx, const char *state, KindId kind, const char *name)
{
    reconcile_wait_for_in(ctx, state, kind, object_namespace(ctx->object), name);
}

void reconcile_wait_for_in(ReconcileContext *ctx, const char *state, KindId kind,
                           const char *namespace, const char *name)
{
    json_t *other = store_find(ctx->agent->store, kind, namespace, name);
    g_autofree char *label = kind_label(&kinds[kind], name);
    const char *cause = json_text_at(other, "status.summary.message");
    if (!other) {
        g_autofree char *tip =
            g_strdup_printf("Create the %s %s, or correct the name.", kinds[kind].name, name);
        status_report(ctx->status, "Pending", state, tip, "%s does not exist", label);
    } else if (object_is_deleting(other)) {
        status_report(ctx->status, "Pending", state, "Create it again once it is gone.",
                      "%s is being deleted", label);
    } else {
        status_report(ctx->status, "Pending", state, json_text_at(other, "status.summary.tip"),
                      "%s: %s", label, cause ? cause : "not ready yet");
    }
}

void reconcile_report_retry(ReconcileContext *ctx, const char *phase, const char *state,
                            const Backoff *backoff)
{
    g_autofree char *tip = g_strdup_printf("The next try is at %s, after %u that failed.",
                                           backoff->until, backoff->failures);
    status_report(ctx->status, phase, state, tip, "%s", backoff->cause);
}

void reconcile_report_ready(ReconcileContext *ctx)
{
    status_report(ctx->status, "Ready", "Ready", NULL, "ready for use");
    condition_set_from_summary(ctx->status, "Ready", TRUE);
}

void reconcile_report_paused(ReconcileContext *ctx)
{
    status_report(ctx->status, "Pending", "Paused", "Remove the annotation " PAUSED_ANNOTATION ".",
                  "it is paused, so the agent changes nothing");
}

void reconcile_set_progress(ReconcileContext *ctx, gint64 done, gint64 total)
{
    int tenths = total ? (int)CLAMP(1000 * (double)done / (double)total, 0, 999) : 0;
    json_put(ctx->status, "progress", json_sprintf("%d.%d%%", tenths / 10, tenths % 10));
}

void reconcile_report_progress(ReconcileContext *ctx, const Progress *progress)
{
    reconcile_set_progress(ctx, progress->done, progress->total);
    task_requeue_after(ctx->task, PROGRESS_INTERVAL_S);
}
