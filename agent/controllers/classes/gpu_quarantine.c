/* GPUQuarantine: a function that is set aside. A handover leaves such a one where it got stuck, so
 * clearing it is the time to give it back to its driver. */

#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/runtime/reconcile.h"

typedef struct {
    VfioBinding *binding;
    char *addresses[2];
} Return;

static gboolean give_back(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Return *errand = data;
    return vfio_unbind(errand->binding, (const char *const *)errand->addresses, error);
}

static void return_free(gpointer data)
{
    Return *errand = data;
    vfio_binding_free(errand->binding);
    g_free(errand->addresses[0]);
    g_free(errand);
}

static void link_quarantine(const json_t *quarantine, Links *links)
{
    if (object_is_deleting(quarantine))
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

/* The operator's word stands even if the function does not go back: a start checks it anew. */
static gboolean clean_up_quarantine(ReconcileContext *ctx)
{
    static const JobType returning = { POOL_GPU, give_back, return_free };
    GpuPool *pool = ctx->agent->gpus;
    const char *address = json_text_at(ctx->object, "spec.address");
    if (ctx->task->finished) {
        gpu_pool_rescan(pool);
        return TRUE;
    }
    if (!pool->scan || ctx->task->job)
        return FALSE;
    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    if (gpu_uses_find(uses, USE_MACHINE, address))
        return TRUE;
    Return *errand = g_new(Return, 1);
    *errand = (Return){ gpu_pool_begin_binding(pool), { g_strdup(address) } };
    task_start_job(ctx->task, &returning, errand);
    return FALSE;
}

const Reconciler gpu_quarantine_reconciler = {
    .link = link_quarantine,
    .clean_up = clean_up_quarantine,
};
