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
static gboolean discard(Bridge *bridge, const json_t *copy, GError **error)
{
    Mirror *instances = bridge->local[KIND_INSTANCE];
    if (!object_is_deleting(copy))
        return mirror_delete(instances, copy, error);
    g_autoptr(json_t) freed = json_deep_copy(copy);
    object_annotate(freed, PAUSED_ANNOTATION, NULL);
    return mirror_update(instances, copy, freed, error) != NULL;
}

gboolean bridge_set_aside(Bridge *bridge, const json_t *copy, GError **error)
{
    g_autofree char *key = cluster_key(copy);
    json_t *vm = mirror_get(bridge->local[KIND_VM], key);
    if (object_is_owned_by(vm, copy)) {
        g_autoptr(json_t) stopped = json_deep_copy(vm);
        json_put_text(stopped, "spec.runPolicy", "AlwaysOff");
        if (!mirror_update(bridge->local[KIND_VM], vm, stopped, error))
            return FALSE;
    }
    g_autoptr(json_t) detached = json_deep_copy(copy);
    membership_end(detached);
    json_object_del(json_at(detached, "metadata.labels"), COPY_LABEL);
    object_annotate(detached, FENCED_ANNOTATION, "true");
    json_put_text(detached, "spec.updatePolicy", "Manual");
    if (!mirror_update(bridge->local[KIND_INSTANCE], copy, detached, error))
        return FALSE;
    g_warning("%s: this host was fenced, and the cluster has made the instance anew; the old one "
              "is stopped, and keeps its disks until it is deleted here",
              key);
    return TRUE;
}

/* The machine is read after the record. Had it moved on by then, its next host would have written
 * the record since, and this write would fail. */
static gboolean claim(Bridge *bridge, const json_t *record, GError **error)
{
    g_autoptr(json_t) vm = NULL;
    if (!remote_find(bridge->agent, &kinds[KIND_VM], object_namespace(record), object_name(record),
                     &vm, error))
        return FALSE;
    json_t *migration = json_at(vm, "status.migrationState");
    const char *id = json_text_at(migration, "name");
    gboolean has_come_from_there = json_text_is(migration, "result", "Succeeded") &&
                                   json_text_is(migration, "source.node", record_host(record)) &&
                                   !g_hash_table_contains(bridge->arrivals, id);
    if (!vm || object_is_deleting(vm) || json_text_is(vm, "status.phase", "Migrating") ||
        !(has_come_from_there || json_text_is(record, "status.summary.state", MISSING_STATE)))
        return TRUE;

    g_autoptr(json_t) edited = record_edit(record);
    json_put_text(edited, RECORD_HOST, bridge->name);
    json_put(edited, RECORD_MOVING_TO, NULL);
    if (!mirror_update(bridge->records, record, edited, error))
        return FALSE;
    if (id)
        g_hash_table_add(bridge->arrivals, g_strdup(id));
    return TRUE;
}

gboolean bridge_tend_stray(Bridge *bridge, const json_t *copy, GError **error)
{
    if (json_text_is(copy, "status.phase", "Migrating") ||
        (object_is_deleting(copy) && !copy_is_staged(copy)))
        return TRUE;
    g_autofree char *key = cluster_key(copy);
    worklist_add(bridge->work, bridge_tend_instance, key, POLL_HEARTBEATS * bridge->heartbeat_ms);
    g_autoptr(json_t) record = NULL;
    if (!remote_find(bridge->cluster, &kinds[KIND_INSTANCE], object_namespace(copy),
                     object_name(copy), &record, error))
        return FALSE;

    /* Then the watch is about to bring it. */
    if (json_text_is(record, RECORD_HOST, bridge->name))
        return TRUE;
    if (copy_is_staged(copy))
        return discard(bridge, copy, error);
    if (json_array_has_text(json_at(record, RECORD_FENCED), object_uid(copy)))
        return bridge_set_aside(bridge, copy, error);
    return !record_names_copy(record, copy) || claim(bridge, record, error);
}
