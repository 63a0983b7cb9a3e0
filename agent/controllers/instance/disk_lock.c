#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/volume.h"

static char *turn_target(const json_t *instance)
{
    return g_strconcat("disk-turn/", instance_class_name(instance), NULL);
}

/* Those that wait do not follow the turn itself: each end of a turn would wake them all. */
static char *queue_target(const json_t *instance)
{
    return g_strconcat("disk-queue/", instance_class_name(instance), NULL);
}

void instance_link_disk_turn(const json_t *instance, Links *links)
{
    if (json_at(instance, "status.diskTurn"))
        links_add(links, LINK_HOLDS, turn_target(instance));
    if (json_at(instance, "status.awaitsDiskTurn"))
        links_add(links, LINK_FOLLOWS, queue_target(instance));
}

static gboolean is_taken(const Pass *pass)
{
    g_autofree char *turn = turn_target(pass->object);
    return relations_is_taken(pass->agent->relations, turn, pass->task->key);
}

gboolean instance_disk_turn_is_free(Pass *pass)
{
    if (!is_taken(pass))
        return TRUE;
    json_put(pass->status, "awaitsDiskTurn", json_true());
    /* The one that has the turn may leave without passing it on, as by a migration. */
    task_wake_in(pass->task, BACKOFF_MOST_S);
    return FALSE;
}

gboolean instance_disks_are_settled(const Pass *pass)
{
    gboolean are_new = json_text_is(pass->status, "diskTurn", "Recreate");
    size_t i;
    json_t *name;
    json_array_foreach (json_at(pass->status, "disks"), i, name) {
        json_t *disk = pass_find(pass, KIND_DISK, json_string_value(name));
        json_t *status = json_at(disk, "status");
        if (!object_is_observed(disk) || condition_find(status, "Resizing") ||
            (are_new && !volume_is_provisioned(status)))
            return FALSE;
    }
    return !json_at(pass->status, "discarding");
}

void instance_pass_disk_turn_on(Pass *pass)
{
    if (json_at(pass->status, "diskTurn") && instance_disks_are_settled(pass))
        json_put(pass->status, "diskTurn", NULL);
    if (json_at(pass->status, "diskTurn") || is_taken(pass))
        return;
    g_autofree char *queue = queue_target(pass->object);
    g_autoptr(GPtrArray) first =
        relations_first_sources(pass->agent->relations, queue, LINK_FOLLOWS, 2);
    for (guint i = 0; i < first->len; i++)
        if (!g_str_equal(first->pdata[i], pass->task->key))
            engine_wake(pass->agent->engine, first->pdata[i]);
}
