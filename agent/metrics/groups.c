/* Metrics of each DVPInstanceGroup. */
#include "agent/metrics/page.h"

// clang-format off
static const struct {
    const char *name, *help;
    size_t offset;
} count_families[] = {
    { "dvpnode_group_instances_wanted", "Instances that the group should have.", offsetof(InstanceGroup, spec.replicas) },
    { "dvpnode_group_instances", "Instances of the group, excluding those being deleted.", offsetof(InstanceGroup, status.replicas) },
    { "dvpnode_group_instances_ready", "Instances that are ready.", offsetof(InstanceGroup, status.ready_replicas) },
    { "dvpnode_group_instances_updated", "Instances that are up to date.", offsetof(InstanceGroup, status.updated_replicas) },
    { "dvpnode_group_instances_waiting", "Instances that are blocked from starting or being created.", offsetof(InstanceGroup, status.waiting_replicas) },
};
// clang-format on

static const Phase phases[] = { PHASE_PENDING,     PHASE_READY,  PHASE_SCALING, PHASE_ROLLING,
                                PHASE_WAITING,     PHASE_PAUSED, PHASE_HALTED,  PHASE_DEGRADED,
                                PHASE_TERMINATING, PHASE_UNSET };

void metrics_write_groups(Exposition *out, const Runtime *runtime)
{
    g_autoptr(GPtrArray) groups = store_list(runtime->store, KIND_INSTANCE_GROUP, NULL);
    for (size_t family = 0; family < G_N_ELEMENTS(count_families); family++) {
        expose_family(out, count_families[family].name, count_families[family].help);
        for (guint i = 0; i < groups->len; i++)
            expose_sample(
                out,
                (double)G_STRUCT_MEMBER(gint64, groups->pdata[i], count_families[family].offset),
                LABELS_OF(groups->pdata[i]), NULL);
    }
    expose_family(out, "dvpnode_group_phase", "Whether the group is in this phase.");
    for (guint i = 0; i < groups->len; i++)
        metrics_write_phase(out, groups->pdata[i], phases);
    expose_family(out, "dvpnode_group_state", "The state in the group's summary.");
    for (guint i = 0; i < groups->len; i++)
        metrics_write_state(out, groups->pdata[i]);
}
