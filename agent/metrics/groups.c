/* Metrics of each DVPInstanceGroup. */
#include "agent/metrics/page.h"

// clang-format off
static const struct {
    const char *name, *help, *field;
} count_families[] = {
    { "dvpnode_group_instances_wanted", "Instances that the group should have.", "spec.replicas" },
    { "dvpnode_group_instances", "Instances of the group, excluding those being deleted.", "status.replicas" },
    { "dvpnode_group_instances_ready", "Instances that are ready.", "status.readyReplicas" },
    { "dvpnode_group_instances_updated", "Instances that are up to date.", "status.updatedReplicas" },
    { "dvpnode_group_instances_waiting", "Instances that are blocked from starting or being created.", "status.waitingReplicas" },
};
// clang-format on

static const char *const phases[] = { "Pending", "Ready",  "Scaling",  "Rolling",     "Waiting",
                                      "Paused",  "Halted", "Degraded", "Terminating", NULL };

void metrics_write_groups(Exposition *out, const Agent *agent)
{
    g_autoptr(GPtrArray) groups = store_list(agent->store, KIND_INSTANCE_GROUP, NULL);
    for (size_t family = 0; family < G_N_ELEMENTS(count_families); family++) {
        expose_family(out, count_families[family].name, count_families[family].help);
        for (guint i = 0; i < groups->len; i++)
            expose_sample(out,
                          (double)json_integer_at(groups->pdata[i], count_families[family].field),
                          LABELS_OF(groups->pdata[i]), NULL);
    }
    expose_family(out, "dvpnode_group_phase", "Whether the group is in this phase.");
    for (guint i = 0; i < groups->len; i++)
        metrics_write_phase(out, groups->pdata[i], phases);
    expose_family(out, "dvpnode_group_state", "The state in the group's summary.");
    for (guint i = 0; i < groups->len; i++)
        metrics_write_state(out, groups->pdata[i]);
}
