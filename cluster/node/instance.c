/* Syncs a cluster instance that is placed on this host; see cluster/objects/instance.h. */
#include "cluster/objects/instance.h"
#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

#define NOTHING_LEFT_MESSAGE "nothing of it remains on its host"

enum {
    /* Wait before refusing, as other objects of the same apply may not have reached the agent. */
    REFUSAL_DELAY_MS = 2000,
    MAX_REFUSALS = 32,
};

static gboolean is_rejection(const GError *error)
{
    return error_is(error, ERROR_INVALID) || error_is(error, ERROR_FORBIDDEN) ||
           error_is(error, ERROR_TOO_LARGE);
}

static void refuse(const NodeController *controller, Instance *instance, const char *cause)
{
    HostRefusalList *refusals = &instance->status.placement.refusals;
    list_append(refusals, &(HostRefusal){ .host = controller->name, .message = cause });
    if (refusals->len > MAX_REFUSALS)
        list_remove(refusals, 0);
    g_autofree char *message = g_strconcat(controller->name, " refused it: ", cause, NULL);
    cluster_instance_unassign(instance, REASON_HOST_REFUSED, message);
}

/* Admits the instance, or adopts an existing copy. Sets `cause` if that is not possible yet. */
static void admit_or_adopt(NodeController *controller, const char *key, Instance *instance,
                           const Instance *copy, GError **cause)
{
    InstancePlacement *placement = &instance->status.placement;
    gboolean can_adopt = object_is_copy(copy) && !object_is_deleting(copy);
    if (can_adopt && texts_contain(&placement->fenced, object_uid(copy))) {
        node_abandon_copy(controller, copy, cause);
        return;
    }
    if (!can_adopt)
        copy = node_admit(controller, instance, cause);
    if (copy) {
        text_set(&placement->local_uid, object_uid(copy));
        typed_clear(&placement->refusals);
    } else if (*cause && is_rejection(*cause)) {
        if (queue_has_waited(controller->queue, node_sync_instance, key, REFUSAL_DELAY_MS))
            refuse(controller, instance, (*cause)->message);
        g_clear_error(cause);
    }
}

static void release(Instance *instance, const char *message)
{
    cluster_instance_unassign(instance, REASON_DELETING, message);
    instance->status.phase = PHASE_TERMINATING;
}

static void report_missing_copy(const NodeController *controller, Instance *instance)
{
    InstancePlacement *placement = &instance->status.placement;
    if (placement->moving_to) {
        text_set(&instance->status.host, placement->moving_to);
        text_set(&placement->moving_to, NULL);
    } else if (object_is_deleting(instance)) {
        release(instance, NOTHING_LEFT_MESSAGE);
    } else {
        status_report(
            instance, REASON_MISSING,
            "It may have moved: start the node controller on each host, and look for it there with "
            "dvpnode get instances -A.",
            "%s no longer has it", controller->name);
        condition_set_from_summary(instance, "Running", FALSE);
        condition_set_from_summary(instance, "Ready", FALSE);
    }
}

static const Migration *find_outgoing_migration(const NodeController *controller,
                                                const Instance *instance)
{
    const Migration *found = NULL;
    for (GList *each = informer_all(controller->local[KIND_MIGRATION]); each; each = each->next) {
        const Migration *migration = each->data;
        if (migration->spec.direction == MIGRATION_DIRECTION_OUTGOING &&
            text_equal(migration->spec.namespace, object_namespace(instance)) &&
            text_equal(migration->spec.virtual_machine_name, object_name(instance)) &&
            (!found || typed_is_set(&found->status.failure)))
            found = migration;
    }
    return found;
}

/* Updates placement.movingTo. `copy` is NULL if the host does not have the copy. */
static void update_moving_to(const NodeController *controller, const char *key, Instance *instance,
                             const Instance *copy)
{
    gboolean is_here = copy && !object_is_deleting(copy);
    const Migration *migration = find_outgoing_migration(controller, instance);
    if (!migration && !is_here)
        migration = g_hash_table_lookup(controller->completed_outgoing, key);
    if (migration && !typed_is_set(&migration->status.failure))
        text_set(&instance->status.placement.moving_to, migration->spec.peer);
    else if (migration || is_here)
        text_set(&instance->status.placement.moving_to, NULL);
}

/* A rejected reference does not block edits to the copy itself, such as the end of its staging. */
static void propagate_edits(NodeController *controller, const Instance *instance,
                            const Instance *copy, GError **cause)
{
    if (object_is_deleting(instance) && !object_is_deleting(copy) &&
        !informer_delete(controller->local[KIND_INSTANCE], copy, cause))
        return;
    if (!object_is_deleting(instance))
        node_copy_references(controller, instance, FALSE, cause);
    if (!*cause || is_rejection(*cause))
        node_copy(controller, instance, *cause ? NULL : cause);
}

static void sync_copy(NodeController *controller, Instance *instance, const Instance *copy,
                      GError **cause)
{
    if (instance->status.placement.moving_to && object_is_deleting(copy))
        return;
    /* A migration accepts no edits, and would treat a deletion as a cancellation. */
    gboolean is_migrating = copy->status.phase == PHASE_MIGRATING;
    if (!is_migrating)
        propagate_edits(controller, instance, copy, cause);
    const Instance *current = as_instance(node_find_local(controller, copy));
    /* The status from staging is of no use, and the agent is about to update it. */
    if (!typed_is_set(&current->status.class_snapshot) && !object_is_paused(instance) && !*cause &&
        current->status.summary.state == REASON_PAUSED)
        return;
    if (current->status.summary.state == REASON_ACCEPTED && !current->status.provider_id)
        return;

    cluster_instance_report_copy(instance, current);
    if (!is_migrating && !*cause && object_is_observed(current))
        instance->status.observed_generation = instance->metadata.generation;
    if (!is_migrating && (!*cause || is_rejection(*cause)))
        condition_set(instance, "Synced", !*cause, *cause ? "CopyRefused" : "Synced",
                      *cause ? (*cause)->message : NULL);
}

gboolean node_sync_instance(gpointer owner, const char *key, GError **error)
{
    NodeController *controller = owner;
    const Instance *instance = node_find_instance(controller, key);
    const Instance *copy = as_instance(informer_get(controller->local[KIND_INSTANCE], key));
    if (!instance || instance->status.placement.local_uid)
        queue_reset_wait(controller->queue, key);
    if (!instance) {
        g_hash_table_remove(controller->completed_outgoing, key);
        return !object_is_copy(copy) || node_sync_unassigned(controller, copy, error);
    }

    g_autoptr(Instance) edited = as_instance(object_copy(instance));
    g_autoptr(GError) cause = NULL;
    gboolean has_copy = cluster_instance_owns_copy(instance, copy);
    if (instance->status.placement.local_uid)
        update_moving_to(controller, key, edited, has_copy ? copy : NULL);
    gboolean is_uninstalled = FALSE;
    if (has_copy && object_is_deleting(instance) && !object_is_deleting(copy) &&
        !node_is_uninstalled(controller, instance, &is_uninstalled, error))
        return FALSE;
    if (is_uninstalled)
        release(edited, "its CRD was deleted, so its host keeps the VM and the disks");
    else if (has_copy)
        sync_copy(controller, edited, copy, &cause);
    else if (instance->status.placement.local_uid)
        report_missing_copy(controller, edited);
    else if (object_is_deleting(instance))
        release(edited, NOTHING_LEFT_MESSAGE);
    else
        admit_or_adopt(controller, key, edited, copy, &cause);
    if (!informer_update(controller->instances, instance, edited, error))
        return FALSE;
    g_hash_table_remove(controller->completed_outgoing, key);

    if (!edited->status.host && !object_is_deleting(instance))
        remote_record_event(controller->cluster, instance, TRUE, "HostRefused",
                            edited->status.summary.message);
    if (error_is(cause, ERROR_TOO_MANY))
        queue_add(controller->queue, node_sync_instance, key, controller->heartbeat_ms);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return !*error;
}
