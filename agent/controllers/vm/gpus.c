/* Chooses and claims a VM's GPUs, and detects their loss. */
#include "agent/controllers/vm/context.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/indexes.h"
#include "agent/runtime/events.h"

void machine_link_gpus(const Vm *vm, Links *links)
{
    list_foreach (claim, &vm->status.gpus)
        links_add(links, LINK_HOLDS, object_key_for(KIND_GPU_CLASS, NULL, claim->gpu_class_name));
    if (vm->spec.gpus.len || vm->status.gpus.len)
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
    if (gpu_claims_exist(&vm->status))
        links_add(links, LINK_INDEXED, g_strdup(GPU_CLAIMS_INDEX));
    if (vm->status.numa_cells.len)
        links_add(links, LINK_INDEXED, g_strdup(NUMA_CELLS_INDEX));
}

static gboolean wants_gpus(const MachineContext *machine)
{
    return machine->vm->spec.gpus.len > 0;
}

static GPtrArray *find_classes(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    g_autoptr(GPtrArray) classes = object_array_new();
    list_foreach (entry, &machine->vm->spec.gpus) {
        const char *name = entry->gpu_class_name;
        const Object *class = reconcile_find(ctx, KIND_GPU_CLASS, name);
        gboolean claimed = FALSE;
        list_foreach (claim, &machine->status->gpus)
            claimed |= g_strcmp0(claim->gpu_class_name, name) == 0;
        if (class && (claimed || !object_is_deleting(class))) {
            g_ptr_array_add(classes, object_ref(class));
            continue;
        }
        reconcile_wait_for(ctx, REASON_GPU_CLASS_NOT_READY, KIND_GPU_CLASS, name);
        if (!class)
            text_set(&machine->status->summary.tip,
                     "Correct the name, or create the class. For classes that fit this host, run: "
                     "dvpnode inspect gpus --suggest-classes");
        machine_set_blocker(machine, "GPUClassReady");
        return NULL;
    }
    condition_set(machine->vm, "GPUClassReady", TRUE, "GPUClassReady", NULL);
    return g_steal_pointer(&classes);
}

static GpuHost *read_host(const ReconcileContext *ctx)
{
    GpuHost *host = gpu_host_read(!ctx->host->hypervisor->kvm_blocker);
    g_autoptr(GPtrArray) machines = list_indexed(ctx->runtime, NUMA_CELLS_INDEX);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        if (vm == as_vm(ctx->stored) || !typed_is_set(&vm->status.run))
            continue;
        list_foreach (cell, &vm->status.numa_cells)
            gpu_host_reserve_memory(host, (int)cell->host_node, cell->memory_kib);
    }
    return host;
}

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

static void report_blocker(MachineContext *machine, const GpuInventory *inventory)
{
    const GpuBlocker *blocker = machine->gpus.blocker;
    const Vm *vm = machine->vm;
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "%s/%s %s", object_namespace(vm), object_name(vm), blocker->message);
    list_foreach (claim, &machine->status->gpus) {
        g_autofree char *loss = format_loss(claim, inventory);
        if (loss)
            g_string_append_printf(message, "; %s", loss);
    }
    status_report(machine->vm, blocker->reason, blocker->tip, "%s", message->str);
    machine_set_blocker(machine, machine_is_active(machine) ? NULL : "GPUsReady");
}

/* The marker is permanent: by the time the card returns, another VM may have claimed it. */
static void mark_replaced(MachineContext *machine, const GpuInventory *inventory)
{
    g_autoptr(GPtrArray) claims = gpu_claims_list(machine->status);
    for (guint i = 0; i < claims->len; i++) {
        GpuClaim *claim = claims->pdata[i];
        const PciFunction *present = gpu_inventory_find(inventory, claim->address);
        if (!present || gpu_claim_is_for(claim, present) || claim->replaced_by)
            continue;
        text_set(&claim->replaced_by, present->id);
        g_autofree char *loss = format_loss(claim, inventory);
        events_record(machine->ctx->runtime, machine->vm, TRUE, "GPUAddressTaken", loss);
    }
}

/* A card that returns is not reattached to the guest, so the loss persists for the whole run. */
static void watch_for_loss(MachineContext *machine, const GpuInventory *inventory)
{
    g_autoptr(GPtrArray) claims = gpu_claims_list(machine->status);
    for (guint i = 0; i < claims->len; i++) {
        const GpuClaim *claim = claims->pdata[i];
        const PciFunction *function = gpu_claim_find(claim, inventory);
        const char *address = claim->address;
        if ((!function || !pci_is_on_vfio(function)) &&
            !texts_contain(&machine->status->run.lost_gpus, address))
            texts_add(&machine->status->run.lost_gpus, address);
    }
}

/* GPUs that a preemptor has nominated are unavailable to VMs of equal or lower priority. */
static GpuUses *collect_uses(const MachineContext *machine, GPtrArray *victims)
{
    const ReconcileContext *ctx = machine->ctx;
    g_autoptr(GPtrArray) objects = gpu_pool_claimants(ctx->host->gpus);
    g_ptr_array_remove(objects, (gpointer)ctx->stored);
    for (guint i = 0; victims && i < victims->len; i++)
        g_ptr_array_remove(objects, victims->pdata[i]);

    GpuUses *uses = gpu_scan_uses(ctx->host->gpus->scan, ctx->runtime->config, objects);
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        const Vm *vm = object->kind->id == KIND_VM ? as_vm(object) : NULL;
        if (vm && vm->status.priority >= machine->status->priority)
            gpu_claims_add(uses, vm, &vm->status.nominated_gpus);
    }
    return uses;
}

GpuPlan machine_plan_gpus(const MachineContext *machine, GPtrArray *victims)
{
    const HostState *host = machine->ctx->host;
    g_autoptr(GpuUses) uses = collect_uses(machine, victims);
    return gpu_plan(host->runtime->config, as_vm(machine->ctx->stored), machine->requested,
                    machine->gpu_classes, host->gpus->scan->inventory, uses, machine->gpu_host);
}

unsigned machine_count_missing_gpus(const MachineContext *machine)
{
    const GPtrArray *gpus = machine->ctx->host->gpus->scan->inventory->gpus;
    g_autoptr(GpuUses) uses = collect_uses(machine, NULL);
    unsigned missing = machine->gpu_classes->len;
    for (guint i = 0; i < gpus->len && missing; i++) {
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpus->pdata[i], uses);
        missing -= !blocker;
    }
    return missing;
}

void machine_find_gpus(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    GpuPool *pool = ctx->host->gpus;
    if (!pool->scan || object_is_deleting(ctx->object))
        return;
    const GpuInventory *inventory = pool->scan->inventory;
    if (machine->cache->info.state >= DOMAIN_RUNNING && !pool->scanning)
        watch_for_loss(machine, inventory);
    if (!wants_gpus(machine) || (machine_is_active(machine) && !machine->change.restart))
        return;
    if (!machine_is_active(machine))
        mark_replaced(machine, inventory);

    machine->gpu_classes = find_classes(machine);
    if (!machine->gpu_classes)
        return;

    machine->gpu_host = read_host(ctx);
    machine->gpus = machine_plan_gpus(machine, NULL);
    machine->lacks_only_gpus =
        machine->gpus.blocker && !machine->blocker && !machine_is_active(machine);
    if (machine->gpus.blocker)
        report_blocker(machine, inventory);
    if (machine->gpus.blocker || !pool->scan->hostdevs)
        gpu_pool_poll(pool, ctx->task);
}

/* Sets `rest` to the entries of `addresses` that `status` does not list as attached. */
static void set_unattached(TextList *rest, const VmStatus *status, const TextList *addresses)
{
    g_autoptr(TextList) attached = gpu_claims_attached(status);
    typed_clear(rest);
    list_foreach (address, addresses)
        if (!texts_contain(attached, *address))
            texts_add(rest, *address);
}

/* Reserves the next run's GPUs, so that no other VM takes them between the stop and the start. */
static void reserve_for_restart(MachineContext *machine)
{
    g_autoptr(GPtrArray) functions = gpu_plan_functions(&machine->gpus);
    g_autoptr(TextList) addresses = pci_addresses(functions);
    set_unattached(&machine->status->reserved_gpus, machine->status, addresses);
}

gboolean machine_claim_gpus(MachineContext *machine)
{
    VmStatus *status = machine->status;
    if (wants_gpus(machine) && !gpu_pool_is_current(machine->ctx->host->gpus))
        return FALSE;
    typed_clear(&status->reserved_gpus);
    if (machine_is_active(machine)) {
        if (machine_restarts_automatically(machine))
            reserve_for_restart(machine);
        return TRUE;
    }
    gboolean has_enough = !wants_gpus(machine) || machine->gpus.choice;
    if (!has_enough && !machine->yields_gpus)
        return FALSE;

    g_autoptr(TextList) held = gpu_claims_held(status);
    gpu_claims_write(status, &machine->vm->spec.gpus, machine->gpus.choice);
    /* No device was bound to VFIO for a VM that has never started. */
    if (vm_is_provisioned(machine->vm))
        set_unattached(&status->returning_gpus, status, held);
    if (has_enough)
        machine_report_gpus(machine);
    return has_enough;
}

GStrv machine_returnable_gpus(const MachineContext *machine, const TextList *addresses)
{
    g_autoptr(GPtrArray) quarantines =
        store_list(machine->ctx->runtime->store, KIND_GPU_QUARANTINE, NULL);
    g_autoptr(GpuUses) uses = gpu_uses_new(NULL);
    gpu_claims_collect(uses, quarantines);
    g_autoptr(GStrvBuilder) returnable = g_strv_builder_new();
    list_foreach (address, addresses)
        if (!gpu_uses_find(uses, USE_QUARANTINE, *address))
            g_strv_builder_add(returnable, *address);
    return g_strv_builder_end(returnable);
}
