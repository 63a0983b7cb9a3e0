#include "agent/controllers/vm/devices/hostdev_status.h"

#include "agent/host/gpu_claims.h"
#include "agent/runtime/events.h"

/* Returns NULL if the claimed function is still present. */
static char *format_loss(const GpuClaim *claim, const GpuInventory *inventory)
{
    const char *address = claim->address, *id = claim->pci_id;
    const char *other = claim->replaced_by;
    if (other)
        return g_strdup_printf("another device (%s) has taken the address %s of its %s", other,
                               address, id);
    return gpu_claim_find(claim, inventory) ? NULL
                                            : g_strdup_printf("its %s at %s is gone", id, address);
}

Blocker *hostdev_status_blocker(const Vm *vm, const GpuPlan *plan, const GpuInventory *inventory)
{
    g_autoptr(GString) losses = g_string_new(NULL);
    list_foreach (claim, &vm->status.gpus) {
        g_autofree char *loss = format_loss(claim, inventory);
        if (loss)
            g_string_append_printf(losses, "; %s", loss);
    }
    return blocker_new(plan->blocker->reason, plan->blocker->tip, "%s/%s %s%s",
                       object_namespace(vm), object_name(vm), plan->blocker->message, losses->str);
}

/* The marker is permanent: by the time the card returns, another VM may have claimed it. */
void hostdev_status_mark_replaced(const Device *device, const GpuInventory *inventory)
{
    g_autoptr(GPtrArray) claims = gpu_claims_list(device->status);
    for (guint i = 0; i < claims->len; i++) {
        GpuClaim *claim = claims->pdata[i];
        const PciFunction *present = gpu_inventory_find(inventory, claim->address);
        if (!present || gpu_claim_is_for(claim, present) || claim->replaced_by)
            continue;
        text_set(&claim->replaced_by, present->id);
        g_autofree char *loss = format_loss(claim, inventory);
        events_record(device->ctx->runtime, device->vm, TRUE, "GPUAddressTaken", loss);
    }
}

/* A card that returns is not reattached to the guest, so the loss persists for the whole run. */
void hostdev_status_record_losses(VmStatus *status, const GpuInventory *inventory)
{
    g_autoptr(GPtrArray) claims = gpu_claims_list(status);
    for (guint i = 0; i < claims->len; i++) {
        const GpuClaim *claim = claims->pdata[i];
        const PciFunction *function = gpu_claim_find(claim, inventory);
        const char *address = claim->address;
        if ((!function || !pci_is_on_vfio(function)) &&
            !texts_contain(&status->run.lost_gpus, address))
            texts_add(&status->run.lost_gpus, address);
    }
}

void hostdev_status_report_losses(const Device *device)
{
    VmStatus *status = device->status;
    g_autofree char *lost = texts_join(&status->run.lost_gpus, ", ");
    if (!*lost || status->phase != PHASE_RUNNING)
        return;
    status_report(device->vm, REASON_GPU_LOST,
                  "See the host's kernel log. At its next start it takes a free GPU of the class.",
                  "running, but the host has lost its device at %s", lost);
    condition_set_from_summary(device->vm, "GPUsReady", FALSE);
}

static void report_cells(Vm *vm, const GuestTopology *guest_topology)
{
    VmStatus *status = &vm->status;
    typed_clear(&status->numa_cells);
    if (!guest_topology || !guest_topology->cells->len) {
        condition_remove(vm, "NUMAAligned");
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
    condition_set(vm, "NUMAAligned", aligned, aligned ? "NUMAAligned" : "NUMACompromise", message);
}

void hostdev_status_report_plan(Vm *vm, const GpuPlan *plan)
{
    VmStatus *status = &vm->status;
    const GpuChoice *choice = plan->choice;
    if (choice) {
        condition_set(vm, "GPUsReady", TRUE, "GPUsAllocated", NULL);
    } else {
        condition_remove(vm, "GPUsReady");
        condition_remove(vm, "GPUClassReady");
    }
    if (choice && choice->fabric_warning)
        condition_set(vm, "NVSwitchesAttached", FALSE, "NoNVSwitch", choice->fabric_warning);
    else if (status->nv_switches.len)
        condition_set(vm, "NVSwitchesAttached", TRUE, "NVSwitchesAttached", NULL);
    else
        condition_remove(vm, "NVSwitchesAttached");
    report_cells(vm, plan->guest_topology);
}

void hostdev_status_record_warnings(const Device *device)
{
    static const char *const types[] = { "NVSwitchesAttached", "NUMAAligned" };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        const Condition *condition = condition_find(device->vm, types[i]);
        if (condition_is_false(device->vm, types[i]))
            events_record(device->ctx->runtime, device->vm, TRUE, condition->reason,
                          condition->message);
    }
}
