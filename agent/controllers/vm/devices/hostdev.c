#include "agent/controllers/vm/devices/hostdev.h"

#include "agent/controllers/vm/devices/hostdev_status.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/indexes.h"
#include "model/class_spec.h"

typedef struct {
    GPtrArray *classes; /* The GPUClass of each entry of spec.gpus. */
    GpuHost *host;
    GpuPlan plan;
    gboolean yields; /* The preemptor has nominated GPUs that this VM holds. */
} HostdevState;

typedef struct {
    VfioBinding *binding;
    GStrv returnable;
    GPtrArray *functions; /* For a start: those to bind, borrowed from `inventory`. */
    GpuInventory *inventory;
} HostdevStep;

static void clear_state(gpointer data)
{
    HostdevState *state = data;
    g_clear_pointer(&state->classes, g_ptr_array_unref);
    g_clear_pointer(&state->host, gpu_host_free);
    gpu_plan_clear(&state->plan);
}

static void link_gpus(const Vm *vm, Links *links)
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

static gboolean wants_gpus(const Device *device)
{
    return device->vm->spec.gpus.len > 0;
}

static Blocker *find_classes(Device *device)
{
    ReconcileContext *ctx = device->ctx;
    g_autoptr(GPtrArray) classes = object_array_new();
    list_foreach (entry, &device->vm->spec.gpus) {
        const char *name = entry->gpu_class_name;
        const Object *class = reconcile_find(ctx, KIND_GPU_CLASS, name);
        gboolean claimed = FALSE;
        list_foreach (claim, &device->status->gpus)
            claimed |= g_strcmp0(claim->gpu_class_name, name) == 0;
        if (class && (claimed || !object_is_deleting(class))) {
            g_ptr_array_add(classes, object_ref(class));
            continue;
        }
        Blocker *blocker =
            reconcile_blocker_for(ctx, REASON_GPU_CLASS_NOT_READY, KIND_GPU_CLASS, name);
        if (!class)
            text_set(&blocker->tip,
                     "Correct the name, or create the class. For classes that fit this host, run: "
                     "dvpnode inspect gpus --suggest-classes");
        return blocker;
    }
    ((HostdevState *)device->state)->classes = g_steal_pointer(&classes);
    return NULL;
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

/* GPUs that a preemptor has nominated are unavailable to VMs of equal or lower priority. */
static GpuUses *collect_uses(const Device *device, const GPtrArray *victims)
{
    const ReconcileContext *ctx = device->ctx;
    g_autoptr(GPtrArray) objects = gpu_pool_claimants(ctx->host->gpus);
    g_ptr_array_remove(objects, (gpointer)ctx->stored);
    for (guint i = 0; victims && i < victims->len; i++)
        g_ptr_array_remove(objects, victims->pdata[i]);

    GpuUses *uses = gpu_scan_uses(ctx->host->gpus->scan, ctx->runtime->config, objects);
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        const Vm *vm = object->kind->id == KIND_VM ? as_vm(object) : NULL;
        if (vm && vm->status.priority >= device->status->priority)
            gpu_claims_add(uses, vm, &vm->status.nominated_gpus);
    }
    return uses;
}

GpuPlan host_device_plan_without(const Device *device, const GPtrArray *victims)
{
    const HostState *host = device->ctx->host;
    const HostdevState *state = device->state;
    g_autoptr(GpuUses) uses = collect_uses(device, victims);
    return gpu_plan(host->runtime->config, as_vm(device->ctx->stored), device->settings,
                    state->classes, host->gpus->scan->inventory, uses, state->host);
}

unsigned host_device_count_missing(const Device *device)
{
    const GPtrArray *gpus = device->ctx->host->gpus->scan->inventory->gpus;
    g_autoptr(GpuUses) uses = collect_uses(device, NULL);
    unsigned missing = device->vm->spec.gpus.len;
    for (guint i = 0; i < gpus->len && missing; i++) {
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpus->pdata[i], uses);
        missing -= !blocker;
    }
    return missing;
}

gboolean host_device_lacks_gpus(const Device *device)
{
    return ((const HostdevState *)device->state)->plan.blocker != NULL;
}

static gboolean holds_any(const VmStatus *status, const TextList *addresses)
{
    g_autoptr(TextList) held = gpu_claims_held(status);
    list_foreach (address, addresses)
        if (texts_contain(held, *address))
            return TRUE;
    return FALSE;
}

static Blocker *choose_gpus(Device *device)
{
    HostdevState *state = device->state;
    GpuPool *pool = device->ctx->host->gpus;
    state->host = read_host(device->ctx);
    state->plan = host_device_plan_without(device, NULL);
    if (state->plan.blocker || !pool->scan->hostdevs)
        gpu_pool_poll(pool, device->ctx->task);
    if (!state->plan.blocker)
        return NULL;
    Blocker *blocker = hostdev_status_blocker(device->vm, &state->plan, pool->scan->inventory);
    return device->is_active ? blocker : blocker_set_condition(device->vm, "GPUsReady", blocker);
}

static Blocker *resolve(Device *device)
{
    const GpuPool *pool = device->ctx->host->gpus;
    ((HostdevState *)device->state)->yields =
        device->preemptor && holds_any(device->status, &device->preemptor->status.nominated_gpus);
    if (!pool->scan || object_is_deleting(device->vm))
        return NULL;
    if (device->info->state >= DOMAIN_RUNNING && !pool->scanning)
        hostdev_status_record_losses(device->status, pool->scan->inventory);
    if (!wants_gpus(device) || (device->is_active && !device->needs_restart))
        return NULL;
    if (!device->is_active)
        hostdev_status_mark_replaced(device, pool->scan->inventory);
    Blocker *blocker = blocker_set_condition(device->vm, "GPUClassReady", find_classes(device));
    return blocker ? blocker : choose_gpus(device);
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
static void reserve_for_restart(VmStatus *status, const GpuPlan *plan)
{
    g_autoptr(GPtrArray) functions = gpu_plan_functions(plan);
    g_autoptr(TextList) addresses = pci_addresses(functions);
    set_unattached(&status->reserved_gpus, status, addresses);
}

/* Claims all of the GPUs or none. */
static ClaimFlags claim_gpus(Device *device)
{
    const HostdevState *state = device->state;
    VmStatus *status = device->status;
    if (device->is_removed)
        return CLAIM_HELD;
    if (wants_gpus(device) && !gpu_pool_is_current(device->ctx->host->gpus))
        return CLAIM_PENDING;
    typed_clear(&status->reserved_gpus);
    if (device->is_active) {
        if (device->restarts_automatically)
            reserve_for_restart(status, &state->plan);
        return CLAIM_HELD;
    }
    gboolean has_enough = !wants_gpus(device) || state->plan.choice;
    if (!has_enough && !state->yields)
        return CLAIM_PENDING;

    g_autoptr(TextList) held = gpu_claims_held(status);
    gpu_claims_write(status, &device->vm->spec.gpus, state->plan.choice);
    /* No device was bound to VFIO for a VM that has never started. */
    if (vm_is_provisioned(device->vm))
        set_unattached(&status->returning_gpus, status, held);
    if (has_enough)
        hostdev_status_report_plan(device->vm, &state->plan);
    return has_enough ? CLAIM_HELD : CLAIM_PENDING;
}

static void plan_gpus(Device *device, MachinePlan *plan)
{
    HostdevState *state = device->state;
    plan_set_guest_topology(plan, g_steal_pointer(&state->plan.guest_topology));
}

/* Returns the addresses that are not quarantined. */
static GStrv list_returnable(const Store *store, const TextList *addresses)
{
    g_autoptr(GPtrArray) quarantines = store_list(store, KIND_GPU_QUARANTINE, NULL);
    g_autoptr(GpuUses) uses = gpu_uses_new(NULL);
    gpu_claims_collect(uses, quarantines);
    g_autoptr(GStrvBuilder) returnable = g_strv_builder_new();
    list_foreach (address, addresses)
        if (!gpu_uses_find(uses, USE_QUARANTINE, *address))
            g_strv_builder_add(returnable, *address);
    return g_strv_builder_end(returnable);
}

static gpointer begin_step(Device *device, PowerStep step)
{
    const GpuPool *pool = device->ctx->host->gpus;
    if (step == POWER_START)
        hostdev_status_record_warnings(device);
    g_autoptr(TextList) addresses = step == POWER_RETURN_GPUS
                                        ? typed_dup(&device->status->returning_gpus)
                                        : gpu_claims_held(device->status);
    if (!addresses->len)
        return NULL;
    HostdevStep *gpus = g_new(HostdevStep, 1);
    *gpus = (HostdevStep){ gpu_pool_begin_binding(pool),
                           list_returnable(device->ctx->runtime->store, addresses) };
    if (step == POWER_START) {
        gpus->functions = gpu_plan_functions(&((const HostdevState *)device->state)->plan);
        gpus->inventory = gpu_inventory_ref(pool->scan->inventory);
    }
    return gpus;
}

static gboolean prepare(gpointer data, const DeviceStep *step G_GNUC_UNUSED, GError **error)
{
    HostdevStep *gpus = data;
    return vfio_bind(gpus->binding, gpus->functions, error);
}

static gboolean release(gpointer data, const DeviceStep *step G_GNUC_UNUSED, GError **error)
{
    HostdevStep *gpus = data;
    return vfio_unbind(gpus->binding, (const char *const *)gpus->returnable, error);
}

static void end_step(ReconcileContext *ctx, gpointer data, PowerStep step, const GError *error)
{
    gpu_pool_end_binding(ctx->host->gpus, ((HostdevStep *)data)->binding);
    if (step == POWER_RETURN_GPUS && !error)
        typed_clear(&ctx->vm->status.returning_gpus);
}

static void free_step(gpointer data)
{
    HostdevStep *gpus = data;
    vfio_binding_free(gpus->binding);
    g_strfreev(gpus->returnable);
    g_clear_pointer(&gpus->functions, g_ptr_array_unref);
    g_clear_pointer(&gpus->inventory, gpu_inventory_unref);
    g_free(gpus);
}

static void check_outgoing(const Vm *vm, MigrationBlockerList *blockers)
{
    if (!vm->status.gpus.len || !typed_is_set(&vm->status.run))
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    list_foreach (gpu, &vm->status.gpus)
        g_string_append_printf(list, "%s%s at %s", list->len ? ", " : "", gpu->gpu_class_name,
                               gpu->address);
    blockers_add(blockers, "GPUsAttached",
                 "it runs with GPUs (%s), whose state cannot be sent; stop it first", list->str);
}

static void check_incoming(IncomingVm *incoming)
{
    g_autoptr(GPtrArray) names = gpu_class_names(&incoming->vm->spec.gpus);
    for (guint first = 0, end = 0; first < names->len; first = end) {
        const char *name = names->pdata[first];
        while (end < names->len && g_str_equal(names->pdata[end], name))
            end++;
        const GpuClass *class =
            as_gpu_class(store_find(incoming->runtime->store, KIND_GPU_CLASS, NULL, name));
        gint64 total = OR_EMPTY(class)->status.total;
        if (!class)
            blockers_add(incoming->blockers, "GPUClass", "it has no gpuclass/%s; create it", name);
        else if (total < end - first)
            blockers_add(incoming->blockers, "GPUClass",
                         "the VM needs %u GPUs of class %s, and the host has %d", end - first, name,
                         (int)total);
    }
    incoming->has_other_devices |= incoming->vm->status.run.settings.gpus.len > 0;
}

const DeviceOps host_device_ops = {
    .state_size = sizeof(HostdevState),
    .clear_state = clear_state,
    .link = link_gpus,
    .resolve = resolve,
    .claim = claim_gpus,
    .plan = plan_gpus,
    .report = hostdev_status_report_losses,
    .begin_step = begin_step,
    .prepare = prepare,
    .release = release,
    .end_step = end_step,
    .free_step = free_step,
    .binds_vfio = TRUE,
    .check_outgoing = check_outgoing,
    .check_incoming = check_incoming,
};
