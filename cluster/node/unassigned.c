/* Handles copies whose cluster instance is absent or not placed on this host. That alone never
 * deletes a copy that has a VM. */
#include "base/text.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"
#include "cluster/objects/instance.h"
#include "model/membership.h"

enum {
    /* A host does not watch the instances of other hosts, so it polls. */
    POLL_HEARTBEATS = 3,
};

/* Deletes the copy before unpausing it, so that the agent creates nothing for it. */
static gboolean discard(NodeController *controller, const Instance *copy, GError **error)
{
    Informer *instances = controller->local[KIND_INSTANCE];
    if (!object_is_deleting(copy))
        return informer_delete(instances, copy, error);
    g_autoptr(Object) unpaused = object_copy(copy);
    object_annotate(unpaused, PAUSED_ANNOTATION, NULL);
    return informer_update(instances, copy, unpaused, error) != NULL;
}

gboolean node_abandon_copy(NodeController *controller, const Instance *copy, GError **error)
{
    g_autofree char *key = cluster_key(copy);
    const Object *vm = informer_get(controller->local[KIND_VM], key);
    if (object_is_owned_by(vm, copy)) {
        g_autoptr(Vm) stopped = as_vm(object_copy(vm));
        stopped->spec.run_policy = RUN_POLICY_ALWAYS_OFF;
        if (!informer_update(controller->local[KIND_VM], vm, stopped, error))
            return FALSE;
    }
    g_autoptr(Instance) detached = as_instance(object_copy(copy));
    membership_end(detached);
    map_set(&detached->metadata.labels, COPY_LABEL, NULL);
    object_annotate(detached, FENCED_ANNOTATION, "true");
    detached->spec.update_policy = UPDATE_POLICY_MANUAL;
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
static gboolean claim(NodeController *controller, const Instance *instance, GError **error)
{
    g_autoptr(Object) vm = NULL;
    if (!remote_find(controller->agent, &kinds[KIND_VM], object_namespace(instance),
                     object_name(instance), &vm, error))
        return FALSE;
    if (!vm || object_is_deleting(vm) || vm->status.phase == PHASE_MIGRATING)
        return TRUE;
    const LastMigration *migration = &as_vm(vm)->status.migration_state;
    gboolean came_from_its_host =
        migration->result == MIGRATION_OUTCOME_SUCCEEDED &&
        text_equal(migration->source.node, instance->status.host) &&
        !g_hash_table_contains(controller->claimed_incoming, migration->name);
    if (!came_from_its_host && instance->status.summary.state != REASON_MISSING)
        return TRUE;

    g_autoptr(Instance) edited = as_instance(object_copy(instance));
    text_set(&edited->status.host, controller->name);
    text_set(&edited->status.placement.moving_to, NULL);
    if (!informer_update(controller->instances, instance, edited, error))
        return FALSE;
    if (migration->name)
        g_hash_table_add(controller->claimed_incoming, g_strdup(migration->name));
    return TRUE;
}

gboolean node_sync_unassigned(NodeController *controller, const Instance *copy, GError **error)
{
    if (copy->status.phase == PHASE_MIGRATING ||
        (object_is_deleting(copy) && !copy_is_staged(copy)))
        return TRUE;
    g_autofree char *key = cluster_key(copy);
    queue_add(controller->queue, node_sync_instance, key,
              POLL_HEARTBEATS * controller->heartbeat_ms);
    g_autoptr(Object) found = NULL;
    if (!remote_find(controller->cluster, &kinds[KIND_INSTANCE], object_namespace(copy),
                     object_name(copy), &found, error))
        return FALSE;
    const Instance *instance = OR_EMPTY(as_instance(found));

    /* The watch is about to deliver the instance. */
    if (text_equal(instance->status.host, controller->name))
        return TRUE;
    if (copy_is_staged(copy))
        return discard(controller, copy, error);
    if (texts_contain(&instance->status.placement.fenced, object_uid(copy)))
        return node_abandon_copy(controller, copy, error);
    return !cluster_instance_owns_copy(instance, copy) || claim(controller, instance, error);
}
