/* Reports a VM's GPU conditions and NUMA cells. */
#include "agent/controllers/vm/context.h"
#include "agent/runtime/events.h"

static void report_cells(MachineContext *machine)
{
    VmStatus *status = machine->status;
    const GuestTopology *guest_topology = machine->gpus.guest_topology;
    typed_clear(&status->numa_cells);
    if (!guest_topology || !guest_topology->cells->len) {
        condition_remove(machine->vm, "NUMAAligned");
        return;
    }
    for (guint i = 0; i < guest_topology->cells->len; i++) {
        const GuestCell *cell = &g_array_index(guest_topology->cells, GuestCell, i);
        list_append(&status->numa_cells, &(NumaCell){ .host_node = cell->host_node,
                                                      .vcpus = cell->vcpus,
                                                      .memory_kib = cell->memory_kib });
    }
    gboolean aligned = !guest_topology->warnings->len;
    g_autofree char *message =
        aligned ? NULL : g_strjoinv("; ", (char **)guest_topology->warnings->pdata);
    condition_set(machine->vm, "NUMAAligned", aligned, aligned ? "NUMAAligned" : "NUMACompromise",
                  message);
}

void machine_report_gpus(MachineContext *machine)
{
    VmStatus *status = machine->status;
    const GpuChoice *choice = machine->gpus.choice;
    if (choice) {
        condition_set(machine->vm, "GPUsReady", TRUE, "GPUsAllocated", NULL);
    } else {
        condition_remove(machine->vm, "GPUsReady");
        condition_remove(machine->vm, "GPUClassReady");
    }
    if (choice && choice->fabric_warning)
        condition_set(machine->vm, "NVSwitchesAttached", FALSE, "NoNVSwitch",
                      choice->fabric_warning);
    else if (status->nv_switches.len)
        condition_set(machine->vm, "NVSwitchesAttached", TRUE, "NVSwitchesAttached", NULL);
    else
        condition_remove(machine->vm, "NVSwitchesAttached");
    report_cells(machine);
}

void machine_record_gpu_warnings(MachineContext *machine)
{
    static const char *const types[] = { "NVSwitchesAttached", "NUMAAligned" };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        const Condition *condition = condition_find(machine->vm, types[i]);
        if (condition_is_false(machine->vm, types[i]))
            events_record(machine->ctx->runtime, machine->vm, TRUE, condition->reason,
                          condition->message);
    }
}

void machine_report_lost_gpus(MachineContext *machine)
{
    VmStatus *status = machine->status;
    g_autofree char *lost = texts_join(&status->run.lost_gpus, ", ");
    if (!*lost || status->phase != PHASE_RUNNING)
        return;
    status_report(machine->vm, REASON_GPU_LOST,
                  "See the host's kernel log. At its next start it takes a free GPU of the class.",
                  "running, but the host has lost its device at %s", lost);
    condition_set_from_summary(machine->vm, "GPUsReady", FALSE);
}
