/* The GPUQuarantine reconciler. A PCI function stays on whichever driver it had when its VFIO
 * binding failed, so deleting the quarantine returns the function to its host driver. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/runtime/reconcile.h"

typedef struct {
    VfioBinding *binding;
    char *addresses[2];
} UnbindJobData;

static gboolean run_unbind(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    UnbindJobData *job = data;
    return vfio_unbind(job->binding, (const char *const *)job->addresses, error);
}

static void unbind_job_free(gpointer data)
{
    UnbindJobData *job = data;
    vfio_binding_free(job->binding);
    g_free(job->addresses[0]);
    g_free(job);
}

static void link_quarantine(const GpuQuarantine *quarantine, Links *links)
{
    if (object_is_deleting(quarantine))
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

/* The quarantine is deleted even if the unbind fails, because a start checks the function again. */
static gboolean clean_up_quarantine(ReconcileContext *ctx)
{
    static const JobType unbind_job = { POOL_GPU, run_unbind, unbind_job_free };
    GpuPool *pool = ctx->host->gpus;
    const char *address = as_gpu_quarantine(ctx->stored)->spec.address;
    if (ctx->task->finished) {
        gpu_pool_rescan(pool);
        return TRUE;
    }
    if (!pool->scan || ctx->task->job)
        return FALSE;
    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    if (gpu_uses_find(uses, USE_MACHINE, address))
        return TRUE;
    UnbindJobData *job = g_new(UnbindJobData, 1);
    *job = (UnbindJobData){ gpu_pool_begin_binding(pool), { g_strdup(address) } };
    task_start_job(ctx->task, &unbind_job, job);
    return FALSE;
}

const Reconciler gpu_quarantine_reconciler = {
    .link = link_quarantine,
    .clean_up = clean_up_quarantine,
};
