/* The GPUClass reconciler, which reports the GPUs that a class selects and which are free. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/runtime/reconcile.h"
#include "gpu/class.h"

static void link_class(const GpuClass *class G_GNUC_UNUSED, Links *links)
{
    links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

/* Appends the class's GPUs to `devices`, and returns how many are free. */
static unsigned list_devices(const ReconcileContext *ctx, GpuClassDeviceList *devices)
{
    const GpuPool *pool = ctx->host->gpus;
    const GPtrArray *gpus = pool->scan->inventory->gpus;
    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    unsigned available = 0;
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        if (!gpu_class_matches(ctx->gpu_class, gpu))
            continue;
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        available += !blocker;
        GpuClassDevice device = {
            .address = gpu->address,
            .name = gpu->name,
            .available = !blocker,
            .reason = blocker ? blocker->message : NULL,
        };
        list_append(devices, &device);
    }
    return available;
}

static void reconcile_class(ReconcileContext *ctx)
{
    if (!ctx->host->gpus->scan)
        return;
    GpuClassStatus *status = &ctx->gpu_class->status;
    typed_clear(&status->devices);
    status->has_devices = TRUE;
    unsigned available = list_devices(ctx, &status->devices), total = status->devices.len;
    optional_set(status, total, total);
    optional_set(status, free, available);
    if (total)
        status_report(ctx->object, REASON_READY, NULL, "%u of %u free", available, total);
    else
        status_report(ctx->object, REASON_NO_MATCH,
                      "Compare the selector with: dvpnode inspect gpus",
                      "no GPU of this host matches the selector");
    condition_set_from_summary(ctx->object, "Ready", total > 0);
}

const Reconciler gpu_class_reconciler = { .link = link_class, .reconcile = reconcile_class };
