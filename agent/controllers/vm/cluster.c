#include "agent/controllers/vm/cluster.h"

#include "agent/host/placement.h"
#include "model/cluster_marks.h"

enum {
    /* The cluster may need these machines to come up at all, or the host may have left it. */
    MAX_WAIT_S = 60,
};

/* `checked` is the last boot in which the bridge has asked, or NULL. */
static gboolean is_unchecked_since_boot(const MachinePass *machine, const char *checked)
{
    if (g_strcmp0(checked, machine->pass->agent->boot_id) == 0)
        return FALSE;
    return json_at(machine->status, "lastStop") ? machine_last_ran_before_boot(machine)
                                                : checked != NULL;
}

static gboolean is_from_cluster(Pass *pass)
{
    json_t *instance = pass_find(pass, KIND_INSTANCE, object_name(pass->object));
    return instance && object_is_owned_by(pass->object, instance) &&
           object_label_value(instance, COPY_LABEL);
}

void machine_find_cluster_check(MachinePass *machine)
{
    Pass *pass = machine->pass;
    const Agent *agent = pass->agent;
    if (g_get_monotonic_time() - agent->started_us > MAX_WAIT_S * G_TIME_SPAN_SECOND ||
        machine_is_in_a_run(machine) || !machine_wants_on(machine) || !is_from_cluster(pass))
        return;
    const char *checked = object_annotation(store_host(agent->store), CLUSTER_CHECKED_ANNOTATION);
    if (!is_unchecked_since_boot(machine, checked))
        return;
    status_report(machine->status, "Pending", "WaitingForCluster", NULL,
                  "the host has rebooted, and waits up to %d s to hear that the cluster has not "
                  "replaced this machine",
                  MAX_WAIT_S);
    machine_note_obstacle(machine, NULL);
    task_wake_in(pass->task, 1);
}
