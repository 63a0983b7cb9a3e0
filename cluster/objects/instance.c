#include "cluster/objects/instance.h"

#include "api/status.h"
#include "base/clock.h"

const char *cluster_instance_host(const json_t *instance)
{
    return json_text_at(instance, PLACEMENT_HOST);
}

gboolean cluster_instance_owns_copy(const json_t *instance, const json_t *copy)
{
    return copy && json_text_is(instance, PLACEMENT_LOCAL_UID, object_uid(copy));
}

json_t *cluster_instance_edit(const json_t *instance)
{
    json_t *edited = json_deep_copy(instance);
    if (!json_at(edited, "status"))
        json_put(edited, "status", json_object());
    return edited;
}

void cluster_instance_report_unplaced(json_t *instance, const char *state, const char *tip,
                                      const char *message)
{
    json_t *status = json_at(instance, "status");
    status_report(status, "Pending", state, tip, "%s", message);
    condition_set_from_summary(status, "Scheduled", FALSE);
    condition_set_from_summary(status, "Ready", FALSE);
    json_object_set(status, "observedGeneration", json_at(instance, "metadata.generation"));
}

void cluster_instance_unassign(json_t *instance, const char *state, const char *message)
{
    json_put(instance, "status",
             json_pack("{s:{s:O*, s:O*}}", "placement", "refusals",
                       json_at(instance, PLACEMENT_REFUSALS), "fenced",
                       json_at(instance, PLACEMENT_FENCED)));
    cluster_instance_report_unplaced(instance, state, NULL, message);
}

void cluster_instance_report_unknown(json_t *instance, const char *state, const char *tip,
                                     const char *message)
{
    static const char *const types[] = { "Running", "Ready" };
    json_t *status = json_at(instance, "status");
    status_report(status, "Unknown", state, tip, "%s", message);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *since =
            json_text_is(condition_find(status, types[i]), "status", "Unknown")
                ? g_strdup(json_text_at(condition_find(status, types[i]), "lastTransitionTime"))
                : clock_format(clock_now_s());
        condition_set_from_summary(status, types[i], FALSE);
        json_put_text(condition_find(status, types[i]), "status", "Unknown");
        json_put_text(condition_find(status, types[i]), "lastTransitionTime", since);
    }
}

void cluster_instance_report_copy(json_t *instance, const json_t *copy)
{
    static const char *const cluster_fields[] = { "host", "placement", "observedGeneration" };
    json_t *old = json_at(instance, "status"), *status = json_deep_copy(json_at(copy, "status"));
    for (size_t i = 0; i < G_N_ELEMENTS(cluster_fields); i++)
        json_put(status, cluster_fields[i], json_incref(json_at(old, cluster_fields[i])));
    json_array_append(json_ensure_array(status, "conditions"), condition_find(old, "Scheduled"));
    json_array_append(json_ensure_array(status, "conditions"), condition_find(old, "Synced"));
    condition_set(status, "Scheduled", TRUE, "Scheduled", NULL);
    json_put(instance, "status", status);
}

gboolean node_is_unresponsive(const json_t *node)
{
    return !condition_is_true(json_at(node, "status"), "Ready");
}

gboolean node_is_fenced(const json_t *node)
{
    size_t i;
    json_t *taint;
    json_array_foreach (json_at(node, "spec.taints"), i, taint)
        if (json_text_is(taint, "key", FENCE_TAINT))
            return node_is_unresponsive(node);
    return FALSE;
}
