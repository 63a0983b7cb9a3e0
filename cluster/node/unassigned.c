/* Handles copies whose cluster instance is absent or not placed on this host. That alone never
 * deletes a copy that has a VM. */
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"
#include "cluster/objects/instance.h"
#include "model/membership.h"

enum {
    /* A host does not watch the instances of other hosts, so it polls. */
    POLL_HEARTBEATS = 3,
};

/* Deletes the copy before unpausing it, so that the agent creates nothing for it. */
static gboolean discard(NodeController *controller, const json_t *copy, GError **error)
{
    Informer *instances = controller->local[KIND_INSTANCE];
    if (!object_is_deleting(copy))
        return informer_delete(instances, copy, error);
    g_autoptr(json_t) unpaused = json_deep_copy(copy);
    object_annotate(unpaused, PAUSED_ANNOTATION, NULL);
    return informer_update(instances, copy, unpaused, error) != NULL;
}

gboolean node_abandon_copy(NodeController *controller, const json_t *copy, GError **error)
{
    g_autofree char *key = cluster_key(copy);
    json_t *vm = informer_get(controller->local[KIND_VM], key);
    if (object_is_owned_by(vm, copy)) {
        g_autoptr(json_t) stopped = json_deep_copy(vm);
        json_put_text(stopped, "spec.runPolicy", "AlwaysOff");
        if (!informer_update(controller->local[KIND_VM], vm, stopped, error))
            return FALSE;
    }
    g_autoptr(json_t) detached = json_deep_copy(copy);
    membership_end(detached);
    json_object_del(json_at(detached, "metadata.labels"), COPY_LABEL);
    object_annotate(detached, FENCED_ANNOTATION, "true");
    json_put_text(detached, "spec.updatePolicy", "Manual");
    if (!informer_update(controller->local[KIND_INSTANCE], copy, detached, error))
        return FALSE;
    g_warning("%s: this host was fenced, and the cluster has recreated the instance; the old one "
              "is stopped, and keeps its disks until it is deleted here",
              key);
    return TRUE;
}

/* Assigns the instance to this host if its VM has migrated here. The VM is read after the instance:
 * if it had migrated again since, its next host would have updated the instance, and this write
 * would fail. */
static gboolean claim(NodeController *controller, const json_t *instance, GError **error)
{
    g_autoptr(json_t) vm = NULL;
    if (!remote_find(controller->agent, &kinds[KIND_VM], object_namespace(instance),
                     object_name(instance), &vm, error))
        return FALSE;
    json_t *migration = json_at(vm, "status.migrationState");
    const char *id = json_text_at(migration, "name");
    gboolean came_from_its_host =
        json_text_is(migration, "result", "Succeeded") &&
        json_text_is(migration, "source.node", cluster_instance_host(instance)) &&
        !g_hash_table_contains(controller->claimed_incoming, id);
    if (!vm || object_is_deleting(vm) || json_text_is(vm, "status.phase", "Migrating") ||
        !(came_from_its_host || json_text_is(instance, "status.summary.state", MISSING_STATE)))
        return TRUE;

    g_autoptr(json_t) edited = cluster_instance_edit(instance);
    json_put_text(edited, PLACEMENT_HOST, controller->name);
    json_put(edited, PLACEMENT_MOVING_TO, NULL);
    if (!informer_update(controller->instances, instance, edited, error))
        return FALSE;
    if (id)
        g_hash_table_add(controller->claimed_incoming, g_strdup(id));
    return TRUE;
}

gboolean node_sync_unassigned(NodeController *controller, const json_t *copy, GError **error)
{
    if (json_text_is(copy, "status.phase", "Migrating") ||
        (object_is_deleting(copy) && !copy_is_staged(copy)))
        return TRUE;
    g_autofree char *key = cluster_key(copy);
    sync_queue_add(controller->queue, node_sync_instance, key,
                   POLL_HEARTBEATS * controller->heartbeat_ms);
    g_autoptr(json_t) instance = NULL;
    if (!remote_find(controller->cluster, &kinds[KIND_INSTANCE], object_namespace(copy),
                     object_name(copy), &instance, error))
        return FALSE;

    /* The watch is about to deliver the instance. */
    if (json_text_is(instance, PLACEMENT_HOST, controller->name))
        return TRUE;
    if (copy_is_staged(copy))
        return discard(controller, copy, error);
    if (json_array_has_text(json_at(instance, PLACEMENT_FENCED), object_uid(copy)))
        return node_abandon_copy(controller, copy, error);
    return !cluster_instance_owns_copy(instance, copy) || claim(controller, instance, error);
}
