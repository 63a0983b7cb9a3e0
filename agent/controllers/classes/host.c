/* The Host reconciler, which reports the host's capacity, allocated and free resources. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/nat.h"
#include "agent/host/placement.h"
#include "agent/host/shutdown.h"
#include "agent/runtime/reconcile.h"

static void link_host(const json_t *host G_GNUC_UNUSED, Links *links)
{
    links_add(links, LINK_FOLLOWS, g_strdup(ALLOCATOR_TARGET));
    links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

static void admit_host(const Agent *agent, const json_t *before, const json_t *after G_GNUC_UNUSED,
                       Problems *problems)
{
    json_t *existing = store_host(agent->store);
    if (existing && !before)
        problems_add(problems, SEVERITY_ERROR, "metadata.name",
                     "an agent has one Host, and this agent's is named %s; edit that Host",
                     object_name(existing));
}

static void report_gpus(ReconcileContext *ctx)
{
    const GpuPool *pool = ctx->agent->gpus;
    const GpuInventory *inventory = pool->scan->inventory;
    g_autoptr(GPtrArray) usable = gpu_list_usable(inventory, ctx->agent->config->reserved_gpus);
    /* Skipped if possible: gpu_pool_uses reads every VM, and this runs at each start and stop. */
    g_autoptr(GpuUses) uses = usable->len ? gpu_pool_uses(pool) : NULL;
    unsigned allocated = 0, available = 0;
    for (guint i = 0; i < usable->len; i++) {
        const PciFunction *gpu = usable->pdata[i];
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        allocated += gpu_uses_find(uses, USE_MACHINE, gpu->address) != NULL;
        available += !blocker;
    }
    json_put(ctx->status, "capacity.gpus", json_sprintf("%u", inventory->gpus->len));
    json_put(ctx->status, "allocatable.gpus", json_sprintf("%u", usable->len));
    json_put(ctx->status, "allocated.gpus", json_sprintf("%u", allocated));
    json_put(ctx->status, "free.gpus", json_sprintf("%u", available));
}

static void report_state(ReconcileContext *ctx, ResourceList excess)
{
    g_autofree char *excess_text = resources_format(excess, excess);
    gboolean has_network = nat_report_host(ctx->agent, ctx->status);
    if (shutdown_is_in_progress(ctx->agent))
        status_report(ctx->status, "Ready", "ShuttingDown", SHUTDOWN_TIP,
                      "its VMs stop, and none starts until it has booted again");
    else if (*excess_text)
        status_report(ctx->status, "Ready", "Overfull",
                      "Stop a VM, or see the group [host] in the agent's configuration.",
                      "its VMs hold %s more than it can guarantee", excess_text);
    else if (json_is_true(json_at(ctx->object, "spec.unschedulable")))
        status_report(ctx->status, "Ready", "Unschedulable", "To undo that: dvpnode uncordon",
                      "it accepts no new VMs");
    else if (has_network)
        status_report(ctx->status, "Ready", "Ready", NULL, "it accepts VMs");
    condition_set_from_summary(ctx->status, "Ready", TRUE);
}

static void reconcile_host(ReconcileContext *ctx)
{
    ResourceAllocator *allocator = ctx->agent->allocator;
    ResourceList capacity = allocator_capacity(allocator),
                 allocatable = allocator_allocatable(allocator);
    ResourceList allocated = allocator_allocated(allocator),
                 shown = resources_max(capacity, allocated);
    json_put(ctx->status, "capacity", resources_to_json(capacity, shown));
    json_put(ctx->status, "allocatable", resources_to_json(allocatable, shown));
    json_put(ctx->status, "allocated", resources_to_json(allocated, shown));
    json_put(ctx->status, "free",
             resources_to_json(resources_subtract(allocatable, allocated), shown));
    json_put(ctx->status, "waitingMachines", json_integer(allocator_count_waiting(allocator)));
    json_put_text(ctx->status, "bootID", ctx->agent->boot_id);
    reconcile_add_status(ctx);
    if (ctx->agent->gpus->scan)
        report_gpus(ctx);

    report_state(ctx, resources_shortfall(allocated, allocatable));
}

const Reconciler host_reconciler = {
    .link = link_host,
    .admit = admit_host,
    .reconcile = reconcile_host,
};
