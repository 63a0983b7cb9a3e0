/* The Host reconciler, which reports the host's capacity, allocated and free resources. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/nat.h"
#include "agent/host/placement.h"
#include "agent/host/shutdown.h"
#include "agent/runtime/reconcile.h"

static void link_host(const Host *host G_GNUC_UNUSED, Links *links)
{
    links_add(links, LINK_FOLLOWS, g_strdup(ALLOCATOR_TARGET));
    links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

static void admit_host(const AdmissionContext *ctx, const Host *before,
                       const Host *after G_GNUC_UNUSED, Problems *problems)
{
    const Host *existing = store_host(ctx->runtime->store);
    if (existing && !before)
        problems_add(problems, SEVERITY_ERROR, "metadata.name",
                     "an agent has one Host, and this agent's is named %s; edit that Host",
                     object_name(existing));
}

static void set_gpu_count(TextMap *resources, unsigned count)
{
    g_autofree char *text = g_strdup_printf("%u", count);
    map_set(resources, "gpus", text);
}

static void report_gpus(ReconcileContext *ctx)
{
    HostStatus *status = &ctx->host_object->status;
    const GpuPool *pool = ctx->host->gpus;
    const GpuInventory *inventory = pool->scan->inventory;
    g_autoptr(GPtrArray) usable = gpu_list_usable(inventory, ctx->runtime->config->reserved_gpus);
    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    unsigned allocated = 0, available = 0;
    for (guint i = 0; i < usable->len; i++) {
        const PciFunction *gpu = usable->pdata[i];
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        allocated += gpu_uses_find(uses, USE_MACHINE, gpu->address) != NULL;
        available += !blocker;
    }
    set_gpu_count(&status->capacity, inventory->gpus->len);
    set_gpu_count(&status->allocatable, usable->len);
    set_gpu_count(&status->allocated, allocated);
    set_gpu_count(&status->free, available);
}

static void report_state(ReconcileContext *ctx, ResourceList excess)
{
    g_autofree char *excess_text = resources_format(excess, excess);
    gboolean has_network = nat_report_host(ctx->host, ctx->host_object);
    if (shutdown_is_in_progress(ctx->host))
        status_report(ctx->object, REASON_SHUTTING_DOWN, SHUTDOWN_TIP,
                      "its VMs stop, and none starts until it has booted again");
    else if (*excess_text)
        status_report(ctx->object, REASON_OVERFULL,
                      "Stop a VM, or see the group [host] in the agent's configuration.",
                      "its VMs hold %s more than it can guarantee", excess_text);
    else if (ctx->host_object->spec.unschedulable)
        status_report(ctx->object, REASON_UNSCHEDULABLE, "To undo that: dvpnode uncordon",
                      "it accepts no new VMs");
    else if (has_network)
        status_report(ctx->object, REASON_READY, NULL, "it accepts VMs");
    condition_set_from_summary(ctx->object, "Ready", TRUE);
}

static void reconcile_host(ReconcileContext *ctx)
{
    ResourceAllocator *allocator = ctx->host->allocator;
    ResourceList capacity = allocator_capacity(allocator),
                 allocatable = allocator_allocatable(allocator);
    ResourceList allocated = allocator_allocated(allocator),
                 shown = resources_max(capacity, allocated);
    HostStatus *status = &ctx->host_object->status;
    resources_to_map(&status->capacity, capacity, shown);
    resources_to_map(&status->allocatable, allocatable, shown);
    resources_to_map(&status->allocated, allocated, shown);
    resources_to_map(&status->free, resources_subtract(allocatable, allocated), shown);
    optional_set(status, waiting_machines, allocator_count_waiting(allocator));
    text_set(&status->boot_id, ctx->host->boot_id);
    reconcile_add_status(ctx);
    if (ctx->host->gpus->scan)
        report_gpus(ctx);

    report_state(ctx, resources_shortfall(allocated, allocatable));
}

const Reconciler host_reconciler = {
    .link = link_host,
    .admit = admit_host,
    .reconcile = reconcile_host,
};
