/* What the leader does for one record: it finds a host, and watches that the host speaks. */
#include "cluster/objects/instance.h"
#include "api/status.h"
#include "base/error.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/pod.h"
#include "model/class_spec.h"

#define FINALIZERS "metadata.finalizers"

enum {
    REFUSAL_HEARTBEATS = 3,
    MAX_FENCED = 16,
};

static void drop_finalizer(json_t *record)
{
    json_t *finalizers = json_at(record, FINALIZERS), *finalizer;
    size_t i;
    json_array_foreach (finalizers, i, finalizer)
        if (g_strcmp0(json_string_value(finalizer), HOST_KEY) == 0)
            break;
    json_array_remove(finalizers, i);
}

static void assign(json_t *record, const char *host)
{
    json_t *status = json_at(record, "status");
    json_put_text(record, PLACEMENT_HOST, host);
    status_report(status, "Pending", "Accepted", NULL, "it is placed on %s", host);
    condition_set(status, "Scheduled", TRUE, "Scheduled", NULL);
    condition_set_from_summary(status, "Ready", FALSE);
}

static void report_unschedulable(Leader *leader, const char *key, json_t *record, const char *cause)
{
    g_autoptr(GString) message = g_string_new(NULL);
    size_t i;
    json_t *refusal;
    json_array_foreach (json_at(record, PLACEMENT_REFUSALS), i, refusal)
        g_string_append_printf(message, "%s refused it: %s; ", json_text_at(refusal, "host"),
                               json_text_at(refusal, "message"));
    gboolean was_refused = message->len > 0;
    g_string_append(message, cause);
    cluster_instance_report_unplaced(record, "Unschedulable",
                                     "Make room, add a host, or edit its class.", message->str);
    /* Those that have refused are asked again after a while, as no other takes it. */
    if (was_refused && sync_queue_has_waited(leader->work, leader_sync_instance, key,
                                             REFUSAL_HEARTBEATS * leader->heartbeat_ms)) {
        json_put(record, PLACEMENT_REFUSALS, NULL);
        sync_queue_reset_wait(leader->work, key);
    }
}

static gboolean schedule(Leader *leader, const char *key, PodSubject subject, json_t *record,
                         GError **error)
{
    g_autoptr(json_t) wanted = pod_to_place(subject);
    if (!leader_prune_pods(leader, key, wanted, NULL, error))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    json_t *pod = leader_ensure_pod(leader, wanted, &cause);
    if (error_is(cause, ERROR_FORBIDDEN) || error_is(cause, ERROR_INVALID)) {
        cluster_instance_report_unplaced(record, "PodRefused", "Mend that, or edit its class.",
                                         cause->message);
        sync_queue_add(leader->work, leader_sync_instance, key, leader->heartbeat_ms);
    } else if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    } else if (pod_host(pod) && node_is_unresponsive(informer_get(leader->nodes, pod_host(pod)))) {
        return informer_delete(leader->pods, pod, error);
    } else if (pod_host(pod) && !object_is_deleting(pod)) {
        assign(record, pod_host(pod));
    } else if (pod_unschedulable_message(pod)) {
        report_unschedulable(leader, key, record, pod_unschedulable_message(pod));
    }
    return TRUE;
}

/* The host that has an instance of this name already, or NULL. */
static const char *find_keeper(const Leader *leader, const char *key)
{
    const char *host = g_hash_table_lookup(leader->orphans, key);
    return node_is_fenced(informer_get(leader->nodes, host)) ? NULL : host;
}

static gboolean place(Leader *leader, const char *key, json_t *record, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) normal = cluster_object_normalize(record, &cause), class = NULL,
                      vm_class = NULL;
    if (!normal || !leader_find_classes(leader, json_text_at(normal, "spec.instanceClassName"),
                                        &class, &vm_class, &cause)) {
        cluster_instance_report_unplaced(record, normal ? "ClassNotReady" : "Invalid",
                                         normal ? "Create or edit the class, or name another."
                                                : "Edit the instance.",
                                         cause->message);
        return leader_prune_pods(leader, key, NULL, NULL, error);
    }
    if (find_keeper(leader, key)) {
        assign(record, find_keeper(leader, key));
        return TRUE;
    }
    g_autoptr(json_t) spec = class_spec_of(class);
    return schedule(leader, key, (PodSubject){ record, spec, vm_class }, record, error);
}

static void give_up_fenced(const Leader *leader, const char *key, json_t *record)
{
    /* A machine that was on its way may have arrived, and only that host can tell. */
    const char *heir = json_at(record, PLACEMENT_MOVING_TO)
                           ? json_text_at(record, PLACEMENT_MOVING_TO)
                           : find_keeper(leader, key);
    if (heir) {
        json_put_text(record, PLACEMENT_HOST, heir);
        json_object_del(json_at(record, "status.placement"), "movingTo");
        return;
    }
    json_t *fenced = json_ensure_array(record, PLACEMENT_FENCED);
    json_array_append(fenced, json_at(record, PLACEMENT_LOCAL_UID));
    if (json_array_size(fenced) > MAX_FENCED)
        json_array_remove(fenced, 0);
    g_autofree char *message =
        g_strdup_printf("%s is fenced, so it is made anew on another host, with new disks",
                        cluster_instance_host(record));
    cluster_instance_unassign(record, "HostFenced", message);
}

static void watch_host(const Leader *leader, const char *key, json_t *record)
{
    g_autofree char *host = g_strdup(cluster_instance_host(record));
    json_t *node = informer_get(leader->nodes, host);
    if (!node_is_unresponsive(node))
        return;
    g_autofree char *message =
        g_strconcat(host, node ? " has gone silent" : " has no Node in the cluster", NULL);
    g_autofree char *tip = g_strdup_printf(
        "Its machine may still run. If the host is off for good: dvpnode cluster fence %s", host);
    /* A copy that the record does not name has made nothing, and now never will. */
    if (!json_at(record, PLACEMENT_LOCAL_UID) && !find_keeper(leader, key))
        cluster_instance_unassign(record, "HostSilent", message);
    else if (node_is_fenced(node))
        give_up_fenced(leader, key, record);
    else
        cluster_instance_report_unknown(record, "HostSilent", tip, message);
}

static gboolean store(Leader *leader, const json_t *record, const json_t *edited, GError **error)
{
    if (!informer_update(leader->records, record, edited, error))
        return FALSE;
    if (!json_same_at(record, edited, PLACEMENT_FENCED))
        remote_record_event(leader->cluster, record, TRUE, "HostFenced",
                            json_text_at(edited, "status.summary.message"));
    return TRUE;
}

gboolean leader_sync_instance(gpointer owner, const char *key, GError **error)
{
    Leader *leader = owner;
    json_t *record = informer_get(leader->records, key);
    if (!json_at(record, PLACEMENT_REFUSALS) || cluster_instance_host(record))
        sync_queue_reset_wait(leader->work, key);
    if (!record)
        return leader_prune_pods(leader, key, NULL, NULL, error);

    g_autoptr(json_t) edited = cluster_instance_edit(record);
    gboolean has_finalizer = json_array_has_text(json_at(record, FINALIZERS), HOST_KEY);
    if (cluster_instance_host(record)) {
        watch_host(leader, key, edited);
        if (json_same(record, edited) && !leader_reserve_resources(leader, key, edited, error))
            return FALSE;
    } else if (object_is_deleting(record)) {
        drop_finalizer(edited);
    } else if (has_finalizer && !place(leader, key, edited, error)) {
        return FALSE;
    }
    if (!object_is_deleting(record) && !has_finalizer)
        json_array_append_new(json_ensure_array(edited, FINALIZERS), json_string(HOST_KEY));
    if (!json_at(record, "status") && !json_object_size(json_at(edited, "status")))
        json_put(edited, "status", NULL);
    return store(leader, record, edited, error);
}
