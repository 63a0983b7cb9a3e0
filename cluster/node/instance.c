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
    MOST_REFUSALS = 32,
};

static gboolean is_refusal(const GError *error)
{
    return error_is(error, ERROR_INVALID) || error_is(error, ERROR_FORBIDDEN) ||
           error_is(error, ERROR_TOO_LARGE);
}

static void refuse(const Bridge *bridge, json_t *record, const char *cause)
{
    json_t *refusals = json_ensure_array(record, RECORD_REFUSALS);
    json_array_append_new(refusals,
                          json_pack("{s:s, s:s}", "host", bridge->name, "message", cause));
    if (json_array_size(refusals) > MOST_REFUSALS)
        json_array_remove(refusals, 0);
    g_autofree char *message = g_strconcat(bridge->name, " refused it: ", cause, NULL);
    record_unassign(record, "HostRefused", message);
}

/* `cause` is why it cannot be done now. */
static void take(Bridge *bridge, const char *key, json_t *record, json_t *copy, GError **cause)
{
    gboolean is_own = object_is_copy(copy) && !object_is_deleting(copy);
    if (is_own && json_array_has_text(json_at(record, RECORD_FENCED), object_uid(copy))) {
        bridge_set_aside(bridge, copy, cause);
        return;
    }
    if (!is_own)
        copy = bridge_admit(bridge, record, cause);
    if (copy) {
        json_put_text(record, RECORD_LOCAL_UID, object_uid(copy));
        json_put(record, RECORD_REFUSALS, NULL);
    } else if (*cause && is_refusal(*cause)) {
        if (worklist_has_waited(bridge->work, bridge_tend_instance, key, DOUBT_MS))
            refuse(bridge, record, (*cause)->message);
        g_clear_error(cause);
    }
}

static void release(json_t *record, const char *message)
{
    record_unassign(record, "Deleting", message);
    json_put_text(record, "status.phase", "Terminating");
}

static void report_absence(const Bridge *bridge, json_t *record)
{
    json_t *status = json_at(record, "status");
    if (json_at(record, RECORD_MOVING_TO)) {
        json_put_text(record, RECORD_HOST, json_text_at(record, RECORD_MOVING_TO));
        json_put(record, RECORD_MOVING_TO, NULL);
    } else if (object_is_deleting(record)) {
        release(record, NOTHING_LEFT);
    } else {
        status_report(
            status, "Degraded", MISSING_STATE,
            "It may have moved: start the bridge of each host, and look for it there with "
            "dvpnode get instances -A.",
            "%s no longer has it", bridge->name);
        condition_set_from_summary(status, "Running", FALSE);
        condition_set_from_summary(status, "Ready", FALSE);
    }
}

static json_t *find_departure(const Bridge *bridge, const json_t *record)
{
    json_t *found = NULL, *migration;
    const char *key;
    json_object_foreach (mirror_all(bridge->local[KIND_MIGRATION]), key, migration)
        if (json_text_is(migration, "spec.direction", "Outgoing") &&
            json_text_is(migration, "spec.namespace", object_namespace(record)) &&
            json_text_is(migration, "spec.virtualMachineName", object_name(record)) &&
            (!found || json_at(found, "status.failure")))
            found = migration;
    return found;
}

/* `copy` is NULL if the host does not have it. */
static void note_departure(const Bridge *bridge, const char *key, json_t *record,
                           const json_t *copy)
{
    gboolean is_here = copy && !object_is_deleting(copy);
    json_t *departure = find_departure(bridge, record);
    if (!departure && !is_here)
        departure = json_object_get(bridge->departures, key);
    if (departure && !json_at(departure, "status.failure"))
        json_put_text(record, RECORD_MOVING_TO, json_text_at(departure, "spec.peer"));
    else if (departure || is_here)
        json_put(record, RECORD_MOVING_TO, NULL);
}

/* A fault in what it refers to does not hold up its own edits, such as the end of its staging. */
static void pass_on_edits(Bridge *bridge, const json_t *record, const json_t *copy, GError **cause)
{
    if (object_is_deleting(record) && !object_is_deleting(copy) &&
        !mirror_delete(bridge->local[KIND_INSTANCE], copy, cause))
        return;
    if (!object_is_deleting(record))
        bridge_copy_referents(bridge, record, FALSE, cause);
    if (!*cause || is_refusal(*cause))
        bridge_copy(bridge, record, *cause ? NULL : cause);
}

static void follow(Bridge *bridge, json_t *record, json_t *copy, GError **cause)
{
    if (json_at(record, RECORD_MOVING_TO) && object_is_deleting(copy))
        return;
    /* A migration takes no edit, and would take a deletion for a cancellation. */
    gboolean is_held = json_text_is(copy, "status.phase", "Migrating");
    if (!is_held)
        pass_on_edits(bridge, record, copy, cause);
    json_t *now = bridge_local(bridge, copy);
    /* What it said while it was staged is of no use, and the agent is about to say more. */
    if (!json_at(now, "status.classSnapshot") && !object_is_paused(record) && !*cause &&
        json_text_is(now, "status.summary.state", "Paused"))
        return;
    if (json_text_is(now, "status.summary.state", "Accepted") && !json_at(now, "status.providerID"))
        return;

    record_report_copy(record, now);
    json_t *status = json_at(record, "status");
    if (!is_held && !*cause && object_is_observed(now))
        json_object_set(status, "observedGeneration", json_at(record, "metadata.generation"));
    if (!is_held && (!*cause || is_refusal(*cause)))
        condition_set(status, "Synced", !*cause, *cause ? "CopyRefused" : "Synced",
                      *cause ? (*cause)->message : NULL);
}

gboolean bridge_tend_instance(gpointer owner, const char *key, GError **error)
{
    Bridge *bridge = owner;
    json_t *record = bridge_record(bridge, key),
           *copy = mirror_get(bridge->local[KIND_INSTANCE], key);
    if (!record || json_at(record, RECORD_LOCAL_UID))
        worklist_reset_wait(bridge->work, key);
    if (!record) {
        json_object_del(bridge->departures, key);
        return !object_is_copy(copy) || bridge_tend_stray(bridge, copy, error);
    }

    g_autoptr(json_t) edited = record_edit(record);
    g_autoptr(GError) cause = NULL;
    gboolean has_copy = record_names_copy(record, copy);
    if (json_at(record, RECORD_LOCAL_UID))
        note_departure(bridge, key, edited, has_copy ? copy : NULL);
    gboolean is_uninstalled = FALSE;
    if (has_copy && object_is_deleting(record) && !object_is_deleting(copy) &&
        !bridge_is_uninstalled(bridge, record, &is_uninstalled, error))
        return FALSE;
    if (is_uninstalled)
        release(edited, "its CRD was deleted, so its host keeps the machine and the disks");
    else if (has_copy)
        follow(bridge, edited, copy, &cause);
    else if (json_at(record, RECORD_LOCAL_UID))
        report_absence(bridge, edited);
    else if (object_is_deleting(record))
        release(edited, NOTHING_LEFT);
    else
        take(bridge, key, edited, copy, &cause);
    if (!mirror_update(bridge->records, record, edited, error))
        return FALSE;
    json_object_del(bridge->departures, key);

    if (!record_host(edited) && !object_is_deleting(record))
        remote_record_event(bridge->cluster, record, TRUE, "HostRefused",
                            json_text_at(edited, "status.summary.message"));
    if (error_is(cause, ERROR_TOO_MANY))
        worklist_add(bridge->work, bridge_tend_instance, key, bridge->heartbeat_ms);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return !*error;
}
