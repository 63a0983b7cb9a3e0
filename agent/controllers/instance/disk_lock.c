/* The lock that lets only one instance of a class grow or recreate its disks at a time. */
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/volume.h"

static char *lock_target(const json_t *instance)
{
    return g_strconcat("disk-turn/", instance_class_name(instance), NULL);
}

/* Waiting instances do not follow the lock itself, or each release would enqueue them all. */
static char *queue_target(const json_t *instance)
{
    return g_strconcat("disk-queue/", instance_class_name(instance), NULL);
}

void instance_link_disk_lock(const json_t *instance, Links *links)
{
    if (json_at(instance, "status.diskTurn"))
        links_add(links, LINK_HOLDS, lock_target(instance));
    if (json_at(instance, "status.awaitsDiskTurn"))
        links_add(links, LINK_FOLLOWS, queue_target(instance));
}

static gboolean is_taken(const ReconcileContext *ctx)
{
    g_autofree char *lock = lock_target(ctx->object);
    return relations_is_taken(ctx->agent->relations, lock, ctx->task->key);
}

gboolean instance_disk_lock_is_free(ReconcileContext *ctx)
{
    if (!is_taken(ctx))
        return TRUE;
    json_put(ctx->status, "awaitsDiskTurn", json_true());
    /* The holder may disappear without enqueuing a waiter, for example in a migration. */
    task_requeue_after(ctx->task, BACKOFF_MAX_S);
    return FALSE;
}

gboolean instance_disks_are_settled(const ReconcileContext *ctx)
{
    gboolean are_new = json_text_is(ctx->status, "diskTurn", "Recreate");
    size_t i;
    json_t *name;
    json_array_foreach (json_at(ctx->status, "disks"), i, name) {
        json_t *disk = reconcile_find(ctx, KIND_DISK, json_string_value(name));
        json_t *status = json_at(disk, "status");
        if (!object_is_observed(disk) || condition_find(status, "Resizing") ||
            (are_new && !volume_is_provisioned(status)))
            return FALSE;
    }
    return !json_at(ctx->status, "discarding");
}

void instance_release_disk_lock(ReconcileContext *ctx)
{
    if (json_at(ctx->status, "diskTurn") && instance_disks_are_settled(ctx))
        json_put(ctx->status, "diskTurn", NULL);
    if (json_at(ctx->status, "diskTurn") || is_taken(ctx))
        return;
    g_autofree char *queue = queue_target(ctx->object);
    g_autoptr(GPtrArray) first =
        relations_first_sources(ctx->agent->relations, queue, LINK_FOLLOWS, 2);
    for (guint i = 0; i < first->len; i++)
        if (!g_str_equal(first->pdata[i], ctx->task->key))
            work_queue_add(ctx->agent->queue, first->pdata[i]);
}
