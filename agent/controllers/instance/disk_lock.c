/* The lock that lets only one instance of a class grow or recreate its disks at a time. */
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/volume.h"

static char *lock_target(const Instance *instance)
{
    return g_strconcat("disk-turn/", instance->spec.instance_class_name, NULL);
}

/* Waiting instances do not follow the lock itself, or each release would enqueue them all. */
static char *queue_target(const Instance *instance)
{
    return g_strconcat("disk-queue/", instance->spec.instance_class_name, NULL);
}

void instance_link_disk_lock(const Instance *instance, Links *links)
{
    if (instance->status.disk_turn)
        links_add(links, LINK_HOLDS, lock_target(instance));
    if (instance->status.awaits_disk_turn)
        links_add(links, LINK_FOLLOWS, queue_target(instance));
}

static gboolean is_taken(const ReconcileContext *ctx)
{
    g_autofree char *lock = lock_target(ctx->instance);
    return relations_is_taken(ctx->runtime->relations, lock, ctx->task->key);
}

gboolean instance_disk_lock_is_free(ReconcileContext *ctx)
{
    if (!is_taken(ctx))
        return TRUE;
    ctx->instance->status.awaits_disk_turn = TRUE;
    /* The holder may disappear without enqueuing a waiter, for example in a migration. */
    task_requeue_after(ctx->task, BACKOFF_MAX_S);
    return FALSE;
}

gboolean instance_disks_are_settled(const ReconcileContext *ctx)
{
    const InstanceStatus *status = &ctx->instance->status;
    list_foreach (name, &status->disks) {
        const Volume *disk = as_volume(reconcile_find(ctx, KIND_DISK, *name));
        if (!object_is_observed(disk) || condition_find(disk, "Resizing") ||
            (status->disk_turn == DISK_CHANGE_RECREATE && !volume_is_provisioned(disk)))
            return FALSE;
    }
    return !status->has_discarding;
}

void instance_release_disk_lock(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    if (status->disk_turn && instance_disks_are_settled(ctx))
        status->disk_turn = DISK_CHANGE_UNSET;
    if (status->disk_turn || is_taken(ctx))
        return;
    g_autofree char *queue = queue_target(ctx->instance);
    g_autoptr(GPtrArray) first =
        relations_first_sources(ctx->runtime->relations, queue, LINK_FOLLOWS, 2);
    for (guint i = 0; i < first->len; i++)
        if (!g_str_equal(first->pdata[i], ctx->task->key))
            work_queue_add(ctx->runtime->queue, first->pdata[i]);
}
