/* What every reconciler looks up and reports in the same way. */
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

json_t *pass_find(const Pass *pass, KindId kind, const char *name)
{
    return store_find(pass->agent->store, kind, object_namespace(pass->object), name);
}

gboolean pass_may_act(Pass *pass)
{
    return !object_is_paused(pass->object) && task_is_free(pass->task);
}

void pass_wait_for(Pass *pass, const char *state, KindId kind, const char *name)
{
    pass_wait_in(pass, state, kind, object_namespace(pass->object), name);
}

void pass_wait_in(Pass *pass, const char *state, KindId kind, const char *namespace,
                  const char *name)
{
    json_t *other = store_find(pass->agent->store, kind, namespace, name);
    g_autofree char *label = kind_label(&kinds[kind], name);
    const char *cause = json_text_at(other, "status.summary.message");
    if (!other) {
        g_autofree char *tip =
            g_strdup_printf("Create the %s %s, or correct the name.", kinds[kind].name, name);
        status_report(pass->status, "Pending", state, tip, "%s does not exist", label);
    } else if (object_is_deleting(other)) {
        status_report(pass->status, "Pending", state, "Create it again once it is gone.",
                      "%s is being deleted", label);
    } else {
        status_report(pass->status, "Pending", state, json_text_at(other, "status.summary.tip"),
                      "%s: %s", label, cause ? cause : "not ready yet");
    }
}

void pass_report_retry(Pass *pass, const char *phase, const char *state, const Backoff *backoff)
{
    g_autofree char *tip = g_strdup_printf("The next try is at %s, after %u that failed.",
                                           backoff->until, backoff->failures);
    status_report(pass->status, phase, state, tip, "%s", backoff->cause);
}

void pass_report_ready(Pass *pass)
{
    status_report(pass->status, "Ready", "Ready", NULL, "ready for use");
    condition_set_from_summary(pass->status, "Ready", TRUE);
}

void pass_report_paused(Pass *pass)
{
    status_report(pass->status, "Pending", "Paused", "Remove the annotation " PAUSED_ANNOTATION ".",
                  "it is paused, so the agent changes nothing");
}

void pass_put_progress(Pass *pass, gint64 done, gint64 total)
{
    int tenths = total ? (int)CLAMP(1000 * (double)done / (double)total, 0, 999) : 0;
    json_put(pass->status, "progress", json_sprintf("%d.%d%%", tenths / 10, tenths % 10));
}

void pass_report_progress(Pass *pass, const Progress *progress)
{
    pass_put_progress(pass, progress->done, progress->total);
    task_wake_in(pass->task, PROGRESS_INTERVAL_S);
}
