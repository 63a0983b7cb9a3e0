/* GPUClass: how many of the host's GPUs it selects, and who has them. */

#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/runtime/reconcile.h"
#include "gpu/class.h"

static void link_class(const json_t *class G_GNUC_UNUSED, Links *links)
{
    links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

/* Returns how many are free. */
static unsigned list_devices(const Pass *pass, json_t *devices)
{
    const GpuPool *pool = pass->agent->gpus;
    const GPtrArray *gpus = pool->survey->inventory->gpus;
    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    GpuClass class = gpu_class_read(pass->object);
    unsigned available = 0;
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        if (!gpu_class_matches(&class, gpu))
            continue;
        g_autoptr(GpuRefusal) refusal = gpu_refuse(gpu, uses);
        available += !refusal;
        json_array_append_new(devices, json_pack("{s:s, s:s, s:b, s:s*}", "address", gpu->address,
                                                 "name", gpu->name, "available", !refusal, "reason",
                                                 refusal ? refusal->message : NULL));
    }
    return available;
}

static void reconcile_class(Pass *pass)
{
    if (!pass->agent->gpus->survey)
        return;
    json_t *devices = json_array();
    unsigned available = list_devices(pass, devices), total = (unsigned)json_array_size(devices);
    json_put(pass->status, "total", json_integer(total));
    json_put(pass->status, "free", json_integer(available));
    json_put(pass->status, "devices", devices);
    if (total)
        status_report(pass->status, "Ready", "Ready", NULL, "%u of %u free", available, total);
    else
        status_report(pass->status, "Pending", "NoMatch",
                      "Compare the selector with: dvpnode inspect gpus",
                      "no GPU of this host matches the selector");
    condition_set_from_summary(pass->status, "Ready", total > 0);
}

const Reconciler gpu_class_reconciler = { .link = link_class, .reconcile = reconcile_class };
