/* What a host does for a record that names it; see cluster/objects/instance.h. */
#include "cluster/objects/instance.h"
#include "api/status.h"
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

#define NOTHING_LEFT "its host has nothing of it any more"

enum {
    /* Objects that were applied together arrive one by one, and the agent takes a moment. */
    DOUBT_MS = 2000,
    MAX_REFUSALS = 32,
};

static gboolean is_refusal(const GError *error)
{
    return error_is(error, ERROR_INVALID) || error_is(error, ERROR_FORBIDDEN) ||
           error_is(error, ERROR_TOO_LARGE);
}

static void refuse(const NodeController *controller, json_t *record, const char *cause)
{
    json_t *refusals = json_ensure_array(record, PLACEMENT_REFUSALS);
    json_array_append_new(refusals,
                          json_pack("{s:s, s:s}", "host", controller->name, "message", cause));
    if (json_array_size(refusals) > MAX_REFUSALS)
        json_array_remove(refusals, 0);
    g_autofree char *message = g_strconcat(controller->name, " refused it: ", cause, NULL);
    cluster_instance_unassign(record, "HostRefused", message);
}

/* `cause` is why it cannot be done now. */
static void take(NodeController *controller, const char *key, json_t *record, json_t *copy,
                 GError **cause)
{
    gboolean is_own = object_is_copy(copy) && !object_is_deleting(copy);
    if (is_own && json_array_has_text(json_at(record, PLACEMENT_FENCED), object_uid(copy))) {
        node_abandon_copy(controller, copy, cause);
        return;
    }
    if (!is_own)
        copy = node_admit(controller, record, cause);
    if (copy) {
        json_put_text(record, PLACEMENT_LOCAL_UID, object_uid(copy));
        json_put(record, PLACEMENT_REFUSALS, NULL);
    } else if (*cause && is_refusal(*cause)) {
        if (sync_queue_has_waited(controller->work, node_sync_instance, key, DOUBT_MS))
            refuse(controller, record, (*cause)->message);
        g_clear_error(cause);
    }
}

static void release(json_t *record, const char *message)
{
    cluster_instance_unassign(record, "Deleting", message);
    json_put_text(record, "status.phase", "Terminating");
}

static void report_absence(const NodeController *controller, json_t *record)
{
    json_t *status = json_at(record, "status");
    if (json_at(record, PLACEMENT_MOVING_TO)) {
        json_put_text(record, PLACEMENT_HOST, json_text_at(record, PLACEMENT_MOVING_TO));
        json_put(record, PLACEMENT_MOVING_TO, NULL);
    } else if (object_is_deleting(record)) {
        release(record, NOTHING_LEFT);
    } else {
        status_report(
            status, "Degraded", MISSING_STATE,
            "It may have moved: start the bridge of each host, and look for it there with "
            "dvpnode get instances -A.",
            "%s no longer has it", controller->name);
        condition_set_from_summary(status, "Running", FALSE);
        condition_set_from_summary(status, "Ready", FALSE);
    }
}

static json_t *find_departure(const NodeController *controller, const json_t *record)
{
    json_t *found = NULL, *migration;
    const char *key;
    json_object_foreach (informer_all(controller->local[KIND_MIGRATION]), key, migration)
        if (json_text_is(migration, "spec.direction", "Outgoing") &&
            json_text_is(migration, "spec.namespace", object_namespace(record)) &&
            json_text_is(migration, "spec.virtualMachineName", object_name(record)) &&
            (!found || json_at(found, "status.failure")))
            found = migration;
    return found;
}

/* `copy` is NULL if the host does not have it. */
static void note_departure(const NodeController *controller, const char *key, json_t *record,
                           const json_t *copy)
{
    gboolean is_here = copy && !object_is_deleting(copy);
    json_t *departure = find_departure(controller, record);
    if (!departure && !is_here)
        departure = json_object_get(controller->departures, key);
    if (departure && !json_at(departure, "status.failure"))
        json_put_text(record, PLACEMENT_MOVING_TO, json_text_at(departure, "spec.peer"));
    else if (departure || is_here)
        json_put(record, PLACEMENT_MOVING_TO, NULL);
}

/* A fault in what it refers to does not hold up its own edits, such as the end of its staging. */
static void pass_on_edits(NodeController *controller, const json_t *record, const json_t *copy,
                          GError **cause)
{
    if (object_is_deleting(record) && !object_is_deleting(copy) &&
        !informer_delete(controller->local[KIND_INSTANCE], copy, cause))
        return;
    if (!object_is_deleting(record))
        node_copy_references(controller, record, FALSE, cause);
    if (!*cause || is_refusal(*cause))
        node_copy(controller, record, *cause ? NULL : cause);
}

static void follow(NodeController *controller, json_t *record, json_t *copy, GError **cause)
{
    if (json_at(record, PLACEMENT_MOVING_TO) && object_is_deleting(copy))
        return;
    /* A migration takes no edit, and would take a deletion for a cancellation. */
    gboolean is_held = json_text_is(copy, "status.phase", "Migrating");
    if (!is_held)
        pass_on_edits(controller, record, copy, cause);
    json_t *now = node_find_local(controller, copy);
    /* What it said while it was staged is of no use, and the agent is about to say more. */
    if (!json_at(now, "status.classSnapshot") && !object_is_paused(record) && !*cause &&
        json_text_is(now, "status.summary.state", "Paused"))
        return;
    if (json_text_is(now, "status.summary.state", "Accepted") && !json_at(now, "status.providerID"))
        return;

    cluster_instance_report_copy(record, now);
    json_t *status = json_at(record, "status");
    if (!is_held && !*cause && object_is_observed(now))
        json_object_set(status, "observedGeneration", json_at(record, "metadata.generation"));
    if (!is_held && (!*cause || is_refusal(*cause)))
        condition_set(status, "Synced", !*cause, *cause ? "CopyRefused" : "Synced",
                      *cause ? (*cause)->message : NULL);
}

gboolean node_sync_instance(gpointer owner, const char *key, GError **error)
{
    NodeController *controller = owner;
    json_t *record = node_find_instance(controller, key),
           *copy = informer_get(controller->local[KIND_INSTANCE], key);
    if (!record || json_at(record, PLACEMENT_LOCAL_UID))
        sync_queue_reset_wait(controller->work, key);
    if (!record) {
        json_object_del(controller->departures, key);
        return !object_is_copy(copy) || node_sync_unassigned(controller, copy, error);
    }

    g_autoptr(json_t) edited = cluster_instance_edit(record);
    g_autoptr(GError) cause = NULL;
    gboolean has_copy = cluster_instance_names_copy(record, copy);
    if (json_at(record, PLACEMENT_LOCAL_UID))
        note_departure(controller, key, edited, has_copy ? copy : NULL);
    gboolean is_uninstalled = FALSE;
    if (has_copy && object_is_deleting(record) && !object_is_deleting(copy) &&
        !node_is_uninstalled(controller, record, &is_uninstalled, error))
        return FALSE;
    if (is_uninstalled)
        release(edited, "its CRD was deleted, so its host keeps the machine and the disks");
    else if (has_copy)
        follow(controller, edited, copy, &cause);
    else if (json_at(record, PLACEMENT_LOCAL_UID))
        report_absence(controller, edited);
    else if (object_is_deleting(record))
        release(edited, NOTHING_LEFT);
    else
        take(controller, key, edited, copy, &cause);
    if (!informer_update(controller->records, record, edited, error))
        return FALSE;
    json_object_del(controller->departures, key);

    if (!cluster_instance_host(edited) && !object_is_deleting(record))
        remote_record_event(controller->cluster, record, TRUE, "HostRefused",
                            json_text_at(edited, "status.summary.message"));
    if (error_is(cause, ERROR_TOO_MANY))
        sync_queue_add(controller->work, node_sync_instance, key, controller->heartbeat_ms);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return !*error;
}
