#include "cluster/objects/instance.h"

#include "api/status.h"
#include "base/clock.h"
#include "base/text.h"

gboolean cluster_instance_owns_copy(const Instance *instance, const Instance *copy)
{
    return instance && copy && text_equal(instance->status.placement.local_uid, object_uid(copy));
}

void cluster_instance_report_unplaced(Instance *instance, Reason reason, const char *tip,
                                      const char *message)
{
    status_report(instance, reason, tip, "%s", message);
    instance->status.phase = PHASE_PENDING;
    condition_set_from_summary(instance, "Scheduled", FALSE);
    condition_set_from_summary(instance, "Ready", FALSE);
    instance->status.observed_generation = instance->metadata.generation;
}

void cluster_instance_unassign(Instance *instance, Reason reason, const char *message)
{
    const InstancePlacement *old = &instance->status.placement;
    typed_set(&instance->status, &(InstanceStatus){ .placement = { .refusals = old->refusals,
                                                                   .fenced = old->fenced } });
    cluster_instance_report_unplaced(instance, reason, NULL, message);
}

static void set_unknown(Instance *instance, const char *type)
{
    const Condition *old = OR_EMPTY(condition_find(instance, type));
    g_autofree char *since = old->status == CONDITION_STATUS_UNKNOWN
                                 ? g_strdup(old->last_transition_time)
                                 : clock_format(clock_now_s());
    condition_set_from_summary(instance, type, FALSE);
    Condition *condition = (Condition *)condition_find(instance, type);
    condition->status = CONDITION_STATUS_UNKNOWN;
    text_set(&condition->last_transition_time, since);
}

void cluster_instance_report_silent(Instance *instance, const char *tip, const char *message)
{
    status_report(instance, REASON_HOST_SILENT, tip, "%s", message);
    set_unknown(instance, "Running");
    set_unknown(instance, "Ready");
}

void cluster_instance_report_copy(Instance *instance, const Instance *copy)
{
    static const char *const cluster_conditions[] = { "Scheduled", "Synced" };
    g_autoptr(Instance) old = as_instance(object_copy(instance));
    InstanceStatus *status = &instance->status;
    typed_set(status, &copy->status);
    text_set(&status->host, old->status.host);
    typed_set(&status->placement, &old->status.placement);
    status->observed_generation = old->status.observed_generation;
    for (size_t i = 0; i < G_N_ELEMENTS(cluster_conditions); i++)
        if (condition_find(old, cluster_conditions[i]))
            list_append(&status->conditions, condition_find(old, cluster_conditions[i]));
    condition_set(instance, "Scheduled", TRUE, "Scheduled", NULL);
}

gboolean node_is_unresponsive(const Node *node)
{
    list_foreach (condition, &OR_EMPTY(node)->status.conditions)
        if (text_equal(condition->type, "Ready"))
            return condition->status != CONDITION_STATUS_TRUE;
    return TRUE;
}

gboolean node_is_fenced(const Node *node)
{
    list_foreach (taint, &OR_EMPTY(node)->spec.taints)
        if (text_equal(taint->key, FENCE_TAINT))
            return node_is_unresponsive(node);
    return FALSE;
}
