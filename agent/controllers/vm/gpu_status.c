/* Reports a VM's GPU conditions and NUMA cells. */
#include "agent/controllers/vm/context.h"
#include "agent/runtime/events.h"

static void report_cells(json_t *status, const GuestTopology *guest_topology)
{
    json_put(status, "numaCells", NULL);
    if (!guest_topology || !guest_topology->cells->len) {
        condition_remove(status, "NUMAAligned");
        return;
    }
    for (guint i = 0; i < guest_topology->cells->len; i++) {
        const GuestCell *cell = &g_array_index(guest_topology->cells, GuestCell, i);
        json_array_append_new(json_ensure_array(status, "numaCells"),
                              json_pack("{s:i, s:i, s:I}", "hostNode", cell->host_node, "vcpus",
                                        cell->vcpus, "memoryKiB", (json_int_t)cell->memory_kib));
    }
    gboolean aligned = !guest_topology->warnings->len;
    g_autofree char *message =
        aligned ? NULL : g_strjoinv("; ", (char **)guest_topology->warnings->pdata);
    condition_set(status, "NUMAAligned", aligned, aligned ? "NUMAAligned" : "NUMACompromise",
                  message);
}

void machine_report_gpus(MachineContext *machine)
{
    json_t *status = machine->status;
    const GpuChoice *choice = machine->gpus.choice;
    if (choice) {
        condition_set(status, "GPUsReady", TRUE, "GPUsAllocated", NULL);
    } else {
        condition_remove(status, "GPUsReady");
        condition_remove(status, "GPUClassReady");
    }
    if (choice && choice->fabric_warning)
        condition_set(status, "NVSwitchesAttached", FALSE, "NoNVSwitch", choice->fabric_warning);
    else if (json_at(status, "nvSwitches"))
        condition_set(status, "NVSwitchesAttached", TRUE, "NVSwitchesAttached", NULL);
    else
        condition_remove(status, "NVSwitchesAttached");
    report_cells(status, machine->gpus.guest_topology);
}

void machine_record_gpu_warnings(MachineContext *machine)
{
    static const char *const types[] = { "NVSwitchesAttached", "NUMAAligned" };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        json_t *condition = condition_find(machine->status, types[i]);
        if (json_text_is(condition, "status", "False"))
            events_record(machine->ctx->agent, machine->ctx->object, TRUE,
                          json_text_at(condition, "reason"), json_text_at(condition, "message"));
    }
}

void machine_report_lost_gpus(MachineContext *machine)
{
    json_t *status = machine->status;
    g_autofree char *lost = json_join_texts(json_at(status, "run.lostGPUs"), ", ");
    if (!*lost || !json_text_is(status, "phase", "Running"))
        return;
    status_report(status, "Degraded", "GPULost",
                  "See the host's kernel log. At its next start it takes a free GPU of the class.",
                  "running, but the host has lost its device at %s", lost);
    condition_set_from_summary(status, "GPUsReady", FALSE);
}
