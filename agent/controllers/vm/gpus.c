/* Chooses and claims a VM's GPUs, and detects their loss. */
#include "agent/controllers/vm/context.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/events.h"

#define CLASS_NAME "gpuClassName"

void machine_link_gpus(const json_t *vm, Links *links)
{
    size_t i;
    json_t *entry;
    json_array_foreach (json_at(vm, "spec.gpus"), i, entry)
        links_add(links, LINK_FOLLOWS,
                  object_key_for(KIND_GPU_CLASS, NULL, json_text_at(entry, CLASS_NAME)));
    json_array_foreach (json_at(vm, "status.gpus"), i, entry)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_GPU_CLASS, NULL, json_text_at(entry, CLASS_NAME)));
    if (json_array_size(json_at(vm, "spec.gpus")) || json_at(vm, "status.gpus"))
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

static json_t *wanted_gpus(const MachineContext *machine)
{
    json_t *wanted = json_at(machine->ctx->object, "spec.gpus");
    return json_array_size(wanted) ? wanted : NULL;
}

static json_t *find_classes(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    g_autoptr(json_t) classes = json_array();
    size_t i;
    json_t *entry;
    json_array_foreach (wanted_gpus(machine), i, entry) {
        const char *name = json_text_at(entry, CLASS_NAME);
        json_t *class = reconcile_find(ctx, KIND_GPU_CLASS, name);
        gboolean claimed = FALSE;
        for (size_t j = 0; j < json_array_size(json_at(machine->status, "gpus")); j++)
            claimed |=
                json_text_is(json_array_get(json_at(machine->status, "gpus"), j), CLASS_NAME, name);
        if (class && (claimed || !object_is_deleting(class))) {
            json_array_append(classes, class);
            continue;
        }
        reconcile_wait_for(ctx, "GPUClassNotReady", KIND_GPU_CLASS, name);
        if (!class)
            json_put_text(
                machine->status, "summary.tip",
                "Correct the name, or create the class. For classes that fit this host, run: "
                "dvpnode inspect gpus --suggest-classes");
        machine_set_blocker(machine, "GPUClassReady");
        return NULL;
    }
    condition_set(machine->status, "GPUClassReady", TRUE, "GPUClassReady", NULL);
    return g_steal_pointer(&classes);
}

static GpuHost *read_host(const ReconcileContext *ctx)
{
    GpuHost *host = gpu_host_read(!ctx->agent->hypervisor->kvm_blocker);
    g_autoptr(GPtrArray) machines =
        store_list_having(ctx->agent->store, KIND_VM, (const char *[]){ "numaCells", NULL });
    for (guint i = 0; i < machines->len; i++) {
        json_t *status = json_at(machines->pdata[i], "status"), *cell;
        size_t j;
        if (machines->pdata[i] == ctx->object || !json_at(status, "run"))
            continue;
        json_array_foreach (json_at(status, "numaCells"), j, cell)
            gpu_host_reserve_memory(host, (int)json_integer_at(cell, "hostNode"),
                                    json_integer_at(cell, "memoryKiB"));
    }
    return host;
}

/* Returns NULL if the claimed function is still present. */
static char *format_loss(const json_t *claim, const GpuInventory *inventory)
{
    const char *address = json_text_at(claim, "address"), *id = json_text_at(claim, "pciID");
    const char *other = json_text_at(claim, "replacedBy");
    if (other)
        return g_strdup_printf("another device (%s) has taken the address %s of its %s", other,
                               address, id);
    return gpu_claim_find(claim, inventory) ? NULL
                                            : g_strdup_printf("its %s at %s is gone", id, address);
}

static void report_blocker(MachineContext *machine, const GpuInventory *inventory)
{
    const GpuBlocker *blocker = machine->gpus.blocker;
    const json_t *vm = machine->ctx->object;
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "%s/%s %s", object_namespace(vm), object_name(vm), blocker->message);
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(machine->status, "gpus"), i, claim) {
        g_autofree char *loss = format_loss(claim, inventory);
        if (loss)
            g_string_append_printf(message, "; %s", loss);
    }
    status_report(machine->status, "Pending", blocker->state, blocker->tip, "%s", message->str);
    machine_set_blocker(machine, machine_is_active(machine) ? NULL : "GPUsReady");
}

/* The marker is permanent: by the time the card returns, another VM may have claimed it. */
static void mark_replaced(MachineContext *machine, const GpuInventory *inventory)
{
    g_autoptr(json_t) claims = gpu_claims_list(machine->status);
    size_t i;
    json_t *claim;
    json_array_foreach (claims, i, claim) {
        const PciFunction *present = gpu_inventory_find(inventory, json_text_at(claim, "address"));
        if (!present || gpu_claim_is_for(claim, present) || json_at(claim, "replacedBy"))
            continue;
        json_put_text(claim, "replacedBy", present->id);
        g_autofree char *loss = format_loss(claim, inventory);
        events_record(machine->ctx->agent, machine->ctx->object, TRUE, "GPUAddressTaken", loss);
    }
}

/* A card that returns is not reattached to the guest, so the loss persists for the whole run. */
static void watch_for_loss(MachineContext *machine, const GpuInventory *inventory)
{
    g_autoptr(json_t) claims = gpu_claims_list(machine->status);
    size_t i;
    json_t *claim;
    json_array_foreach (claims, i, claim) {
        const PciFunction *function = gpu_claim_find(claim, inventory);
        const char *address = json_text_at(claim, "address");
        if ((!function || !pci_is_on_vfio(function)) &&
            !json_array_has_text(json_at(machine->status, "run.lostGPUs"), address))
            json_array_append_new(json_ensure_array(machine->status, "run.lostGPUs"),
                                  json_string(address));
    }
}

/* GPUs that a preemptor has nominated are unavailable to VMs of equal or lower priority. */
static GpuUses *collect_uses(const MachineContext *machine, GPtrArray *victims)
{
    const ReconcileContext *ctx = machine->ctx;
    g_autoptr(GPtrArray) objects = gpu_pool_claimants(ctx->agent->gpus);
    g_ptr_array_remove(objects, ctx->object);
    for (guint i = 0; victims && i < victims->len; i++)
        g_ptr_array_remove(objects, victims->pdata[i]);

    GpuUses *uses = gpu_scan_uses(ctx->agent->gpus->scan, ctx->agent->config, objects);
    for (guint i = 0; i < objects->len; i++)
        if (json_integer_at(objects->pdata[i], "status.priority") >=
            json_integer_at(machine->status, "priority"))
            gpu_claims_add(uses, objects->pdata[i],
                           json_at(objects->pdata[i], "status.nominatedGPUs"));
    return uses;
}

GpuPlan machine_plan_gpus(const MachineContext *machine, GPtrArray *victims)
{
    const Agent *agent = machine->ctx->agent;
    g_autoptr(GpuUses) uses = collect_uses(machine, victims);
    return gpu_plan(agent->config, machine->ctx->object, machine->requested, machine->gpu_classes,
                    agent->gpus->scan->inventory, uses, machine->gpu_host);
}

unsigned machine_count_missing_gpus(const MachineContext *machine)
{
    const GPtrArray *gpus = machine->ctx->agent->gpus->scan->inventory->gpus;
    g_autoptr(GpuUses) uses = collect_uses(machine, NULL);
    unsigned missing = (unsigned)json_array_size(machine->gpu_classes);
    for (guint i = 0; i < gpus->len && missing; i++) {
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpus->pdata[i], uses);
        missing -= !blocker;
    }
    return missing;
}

void machine_find_gpus(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    GpuPool *pool = ctx->agent->gpus;
    if (!pool->scan || object_is_deleting(ctx->object))
        return;
    const GpuInventory *inventory = pool->scan->inventory;
    if (machine->cache->info.state >= DOMAIN_RUNNING && !pool->scanning)
        watch_for_loss(machine, inventory);
    if (!wanted_gpus(machine) || (machine_is_active(machine) && !machine->change.restart))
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

/* Returns the entries of `addresses` that `status` does not list as attached, or NULL if none. */
static json_t *list_unattached(const json_t *status, const json_t *addresses)
{
    g_autoptr(json_t) attached = gpu_claims_attached(status);
    g_autoptr(json_t) rest = json_array();
    size_t i;
    json_t *address;
    json_array_foreach (addresses, i, address)
        if (!json_array_has_text(attached, json_string_value(address)))
            json_array_append(rest, address);
    return json_array_size(rest) ? g_steal_pointer(&rest) : NULL;
}

/* Reserves the next run's GPUs, so that no other VM takes them between the stop and the start. */
static void reserve_for_restart(MachineContext *machine)
{
    g_autoptr(GPtrArray) functions = gpu_plan_functions(&machine->gpus);
    g_autoptr(json_t) addresses = pci_addresses(functions);
    json_put(machine->status, "reservedGPUs", list_unattached(machine->status, addresses));
}

gboolean machine_claim_gpus(MachineContext *machine)
{
    json_t *status = machine->status;
    if (wanted_gpus(machine) && !gpu_pool_is_current(machine->ctx->agent->gpus))
        return FALSE;
    json_put(status, "reservedGPUs", NULL);
    if (machine_is_active(machine)) {
        if (machine_restarts_automatically(machine))
            reserve_for_restart(machine);
        return TRUE;
    }
    gboolean has_enough = !wanted_gpus(machine) || machine->gpus.choice;
    if (!has_enough && !machine->yields_gpus)
        return FALSE;

    g_autoptr(json_t) held = gpu_claims_held(status);
    gpu_claims_write(status, wanted_gpus(machine), machine->gpus.choice);
    /* A VM without a MAC has never started, so no device was bound to VFIO for it. */
    if (json_at(status, "macAddress"))
        json_put(status, "returningGPUs", list_unattached(status, held));
    if (has_enough)
        machine_report_gpus(machine);
    return has_enough;
}

GStrv machine_returnable_gpus(const MachineContext *machine, const json_t *addresses)
{
    g_autoptr(GPtrArray) quarantines =
        store_list(machine->ctx->agent->store, KIND_GPU_QUARANTINE, NULL);
    g_autoptr(GpuUses) uses = gpu_uses_new(NULL);
    gpu_claims_collect(uses, quarantines);
    g_autoptr(GStrvBuilder) returnable = g_strv_builder_new();
    size_t i;
    json_t *address;
    json_array_foreach (addresses, i, address)
        if (!gpu_uses_find(uses, USE_QUARANTINE, json_string_value(address)))
            g_strv_builder_add(returnable, json_string_value(address));
    return g_strv_builder_end(returnable);
}
