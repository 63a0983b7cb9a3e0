/* Syncs a cluster instance that is placed on this host; see cluster/objects/instance.h. */
#include "cluster/objects/instance.h"
#include "api/status.h"
#include "base/error.h"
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

static void refuse(const NodeController *controller, json_t *instance, const char *cause)
{
    json_t *refusals = json_ensure_array(instance, PLACEMENT_REFUSALS);
    json_array_append_new(refusals,
                          json_pack("{s:s, s:s}", "host", controller->name, "message", cause));
    if (json_array_size(refusals) > MAX_REFUSALS)
        json_array_remove(refusals, 0);
    g_autofree char *message = g_strconcat(controller->name, " refused it: ", cause, NULL);
    cluster_instance_unassign(instance, "HostRefused", message);
}

/* Admits the instance, or adopts an existing copy. Sets `cause` if that is not possible yet. */
static void admit_or_adopt(NodeController *controller, const char *key, json_t *instance,
                           json_t *copy, GError **cause)
{
    gboolean can_adopt = object_is_copy(copy) && !object_is_deleting(copy);
    if (can_adopt && json_array_has_text(json_at(instance, PLACEMENT_FENCED), object_uid(copy))) {
        node_abandon_copy(controller, copy, cause);
        return;
    }
    if (!can_adopt)
        copy = node_admit(controller, instance, cause);
    if (copy) {
        json_put_text(instance, PLACEMENT_LOCAL_UID, object_uid(copy));
        json_put(instance, PLACEMENT_REFUSALS, NULL);
    } else if (*cause && is_rejection(*cause)) {
        if (sync_queue_has_waited(controller->queue, node_sync_instance, key, REFUSAL_DELAY_MS))
            refuse(controller, instance, (*cause)->message);
        g_clear_error(cause);
    }
}

static void release(json_t *instance, const char *message)
{
    cluster_instance_unassign(instance, "Deleting", message);
    json_put_text(instance, "status.phase", "Terminating");
}

static void report_missing_copy(const NodeController *controller, json_t *instance)
{
    json_t *status = json_at(instance, "status");
    if (json_at(instance, PLACEMENT_MOVING_TO)) {
        json_put_text(instance, PLACEMENT_HOST, json_text_at(instance, PLACEMENT_MOVING_TO));
        json_put(instance, PLACEMENT_MOVING_TO, NULL);
    } else if (object_is_deleting(instance)) {
        release(instance, NOTHING_LEFT_MESSAGE);
    } else {
        status_report(
            status, "Degraded", MISSING_STATE,
            "It may have moved: start the node controller on each host, and look for it there with "
            "dvpnode get instances -A.",
            "%s no longer has it", controller->name);
        condition_set_from_summary(status, "Running", FALSE);
        condition_set_from_summary(status, "Ready", FALSE);
    }
}

static json_t *find_outgoing_migration(const NodeController *controller, const json_t *instance)
{
    json_t *found = NULL, *migration;
    const char *key;
    json_object_foreach (informer_all(controller->local[KIND_MIGRATION]), key, migration)
        if (json_text_is(migration, "spec.direction", "Outgoing") &&
            json_text_is(migration, "spec.namespace", object_namespace(instance)) &&
            json_text_is(migration, "spec.virtualMachineName", object_name(instance)) &&
            (!found || json_at(found, "status.failure")))
            found = migration;
    return found;
}

/* Updates placement.movingTo. `copy` is NULL if the host does not have the copy. */
static void update_moving_to(const NodeController *controller, const char *key, json_t *instance,
                             const json_t *copy)
{
    gboolean is_here = copy && !object_is_deleting(copy);
    json_t *migration = find_outgoing_migration(controller, instance);
    if (!migration && !is_here)
        migration = json_object_get(controller->completed_outgoing, key);
    if (migration && !json_at(migration, "status.failure"))
        json_put_text(instance, PLACEMENT_MOVING_TO, json_text_at(migration, "spec.peer"));
    else if (migration || is_here)
        json_put(instance, PLACEMENT_MOVING_TO, NULL);
}

/* A rejected reference does not block edits to the copy itself, such as the end of its staging. */
static void propagate_edits(NodeController *controller, const json_t *instance, const json_t *copy,
                            GError **cause)
{
    if (object_is_deleting(instance) && !object_is_deleting(copy) &&
        !informer_delete(controller->local[KIND_INSTANCE], copy, cause))
        return;
    if (!object_is_deleting(instance))
        node_copy_references(controller, instance, FALSE, cause);
    if (!*cause || is_rejection(*cause))
        node_copy(controller, instance, *cause ? NULL : cause);
}

static void sync_copy(NodeController *controller, json_t *instance, json_t *copy, GError **cause)
{
    if (json_at(instance, PLACEMENT_MOVING_TO) && object_is_deleting(copy))
        return;
    /* A migration accepts no edits, and would treat a deletion as a cancellation. */
    gboolean is_migrating = json_text_is(copy, "status.phase", "Migrating");
    if (!is_migrating)
        propagate_edits(controller, instance, copy, cause);
    json_t *current = node_find_local(controller, copy);
    /* The status from staging is of no use, and the agent is about to update it. */
    if (!json_at(current, "status.classSnapshot") && !object_is_paused(instance) && !*cause &&
        json_text_is(current, "status.summary.state", "Paused"))
        return;
    if (json_text_is(current, "status.summary.state", "Accepted") &&
        !json_at(current, "status.providerID"))
        return;

    cluster_instance_report_copy(instance, current);
    json_t *status = json_at(instance, "status");
    if (!is_migrating && !*cause && object_is_observed(current))
        json_object_set(status, "observedGeneration", json_at(instance, "metadata.generation"));
    if (!is_migrating && (!*cause || is_rejection(*cause)))
        condition_set(status, "Synced", !*cause, *cause ? "CopyRefused" : "Synced",
                      *cause ? (*cause)->message : NULL);
}

gboolean node_sync_instance(gpointer owner, const char *key, GError **error)
{
    NodeController *controller = owner;
    json_t *instance = node_find_instance(controller, key),
           *copy = informer_get(controller->local[KIND_INSTANCE], key);
    if (!instance || json_at(instance, PLACEMENT_LOCAL_UID))
        sync_queue_reset_wait(controller->queue, key);
    if (!instance) {
        json_object_del(controller->completed_outgoing, key);
        return !object_is_copy(copy) || node_sync_unassigned(controller, copy, error);
    }

    g_autoptr(json_t) edited = cluster_instance_edit(instance);
    g_autoptr(GError) cause = NULL;
    gboolean has_copy = cluster_instance_owns_copy(instance, copy);
    if (json_at(instance, PLACEMENT_LOCAL_UID))
        update_moving_to(controller, key, edited, has_copy ? copy : NULL);
    gboolean is_uninstalled = FALSE;
    if (has_copy && object_is_deleting(instance) && !object_is_deleting(copy) &&
        !node_is_uninstalled(controller, instance, &is_uninstalled, error))
        return FALSE;
    if (is_uninstalled)
        release(edited, "its CRD was deleted, so its host keeps the VM and the disks");
    else if (has_copy)
        sync_copy(controller, edited, copy, &cause);
    else if (json_at(instance, PLACEMENT_LOCAL_UID))
        report_missing_copy(controller, edited);
    else if (object_is_deleting(instance))
        release(edited, NOTHING_LEFT_MESSAGE);
    else
        admit_or_adopt(controller, key, edited, copy, &cause);
    if (!informer_update(controller->instances, instance, edited, error))
        return FALSE;
    json_object_del(controller->completed_outgoing, key);

    if (!cluster_instance_host(edited) && !object_is_deleting(instance))
        remote_record_event(controller->cluster, instance, TRUE, "HostRefused",
                            json_text_at(edited, "status.summary.message"));
    if (error_is(cause, ERROR_TOO_MANY))
        sync_queue_add(controller->queue, node_sync_instance, key, controller->heartbeat_ms);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return !*error;
}
