/* The GPUClass reconciler, which reports the GPUs that a class selects and which are free. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/runtime/reconcile.h"
#include "gpu/class.h"

static void link_class(const json_t *class G_GNUC_UNUSED, Links *links)
{
    links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

/* Appends the class's GPUs to `devices`, and returns how many are free. */
static unsigned list_devices(const ReconcileContext *ctx, json_t *devices)
{
    const GpuPool *pool = ctx->agent->gpus;
    const GPtrArray *gpus = pool->scan->inventory->gpus;
    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    GpuClass class = gpu_class_read(ctx->object);
    unsigned available = 0;
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        if (!gpu_class_matches(&class, gpu))
            continue;
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        available += !blocker;
        json_array_append_new(devices, json_pack("{s:s, s:s, s:b, s:s*}", "address", gpu->address,
                                                 "name", gpu->name, "available", !blocker, "reason",
                                                 blocker ? blocker->message : NULL));
    }
    return available;
}

static void reconcile_class(ReconcileContext *ctx)
{
    if (!ctx->agent->gpus->scan)
        return;
    json_t *devices = json_array();
    unsigned available = list_devices(ctx, devices), total = (unsigned)json_array_size(devices);
    json_put(ctx->status, "total", json_integer(total));
    json_put(ctx->status, "free", json_integer(available));
    json_put(ctx->status, "devices", devices);
    if (total)
        status_report(ctx->status, "Ready", "Ready", NULL, "%u of %u free", available, total);
    else
        status_report(ctx->status, "Pending", "NoMatch",
                      "Compare the selector with: dvpnode inspect gpus",
                      "no GPU of this host matches the selector");
    condition_set_from_summary(ctx->status, "Ready", total > 0);
}

const Reconciler gpu_class_reconciler = { .link = link_class, .reconcile = reconcile_class };
