/* Copies whose record is not this host's. One that has a machine is never deleted for that. */
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"
#include "cluster/objects/instance.h"
#include "model/membership.h"

enum {
    /* Nothing tells a host of the records of others. */
    POLL_HEARTBEATS = 3,
};

/* It is marked first, so that the agent makes nothing once it is no longer paused. */
static gboolean discard(NodeController *controller, const json_t *copy, GError **error)
{
    Informer *instances = controller->local[KIND_INSTANCE];
    if (!object_is_deleting(copy))
        return informer_delete(instances, copy, error);
    g_autoptr(json_t) freed = json_deep_copy(copy);
    object_annotate(freed, PAUSED_ANNOTATION, NULL);
    return informer_update(instances, copy, freed, error) != NULL;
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
    g_warning("%s: this host was fenced, and the cluster has made the instance anew; the old one "
              "is stopped, and keeps its disks until it is deleted here",
              key);
    return TRUE;
}

/* The machine is read after the record. Had it moved on by then, its next host would have written
 * the record since, and this write would fail. */
static gboolean claim(NodeController *controller, const json_t *record, GError **error)
{
    g_autoptr(json_t) vm = NULL;
    if (!remote_find(controller->agent, &kinds[KIND_VM], object_namespace(record),
                     object_name(record), &vm, error))
        return FALSE;
    json_t *migration = json_at(vm, "status.migrationState");
    const char *id = json_text_at(migration, "name");
    gboolean has_come_from_there =
        json_text_is(migration, "result", "Succeeded") &&
        json_text_is(migration, "source.node", cluster_instance_host(record)) &&
        !g_hash_table_contains(controller->arrivals, id);
    if (!vm || object_is_deleting(vm) || json_text_is(vm, "status.phase", "Migrating") ||
        !(has_come_from_there || json_text_is(record, "status.summary.state", MISSING_STATE)))
        return TRUE;

    g_autoptr(json_t) edited = cluster_instance_edit(record);
    json_put_text(edited, PLACEMENT_HOST, controller->name);
    json_put(edited, PLACEMENT_MOVING_TO, NULL);
    if (!informer_update(controller->records, record, edited, error))
        return FALSE;
    if (id)
        g_hash_table_add(controller->arrivals, g_strdup(id));
    return TRUE;
}

gboolean node_sync_unassigned(NodeController *controller, const json_t *copy, GError **error)
{
    if (json_text_is(copy, "status.phase", "Migrating") ||
        (object_is_deleting(copy) && !copy_is_staged(copy)))
        return TRUE;
    g_autofree char *key = cluster_key(copy);
    sync_queue_add(controller->work, node_sync_instance, key,
                   POLL_HEARTBEATS * controller->heartbeat_ms);
    g_autoptr(json_t) record = NULL;
    if (!remote_find(controller->cluster, &kinds[KIND_INSTANCE], object_namespace(copy),
                     object_name(copy), &record, error))
        return FALSE;

    /* Then the watch is about to bring it. */
    if (json_text_is(record, PLACEMENT_HOST, controller->name))
        return TRUE;
    if (copy_is_staged(copy))
        return discard(controller, copy, error);
    if (json_array_has_text(json_at(record, PLACEMENT_FENCED), object_uid(copy)))
        return node_abandon_copy(controller, copy, error);
    return !cluster_instance_names_copy(record, copy) || claim(controller, record, error);
}
