/* The leader's sync of one cluster instance: finds it a host, and monitors that host's Node. */
#include "cluster/objects/instance.h"
#include "api/status.h"
#include "base/error.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/pod.h"
#include "model/class_spec.h"

#define FINALIZERS "metadata.finalizers"

enum {
    REFUSAL_EXPIRY_HEARTBEATS = 3,
    MAX_FENCED = 16,
};

static void drop_finalizer(json_t *instance)
{
    json_t *finalizers = json_at(instance, FINALIZERS), *finalizer;
    size_t i;
    json_array_foreach (finalizers, i, finalizer)
        if (g_strcmp0(json_string_value(finalizer), HOST_KEY) == 0)
            break;
    json_array_remove(finalizers, i);
}

static void assign(json_t *instance, const char *host)
{
    json_t *status = json_at(instance, "status");
    json_put_text(instance, PLACEMENT_HOST, host);
    status_report(status, "Pending", "Accepted", NULL, "it is placed on %s", host);
    condition_set(status, "Scheduled", TRUE, "Scheduled", NULL);
    condition_set_from_summary(status, "Ready", FALSE);
}

static void report_unschedulable(Leader *leader, const char *key, json_t *instance,
                                 const char *cause)
{
    g_autoptr(GString) message = g_string_new(NULL);
    size_t i;
    json_t *refusal;
    json_array_foreach (json_at(instance, PLACEMENT_REFUSALS), i, refusal)
        g_string_append_printf(message, "%s refused it: %s; ", json_text_at(refusal, "host"),
                               json_text_at(refusal, "message"));
    gboolean was_refused = message->len > 0;
    g_string_append(message, cause);
    cluster_instance_report_unplaced(instance, "Unschedulable",
                                     "Free some resources, add a host, or edit its class.",
                                     message->str);
    /* No other host fits, so the hosts that refused are tried again after a while. */
    if (was_refused && sync_queue_has_waited(leader->queue, leader_sync_instance, key,
                                             REFUSAL_EXPIRY_HEARTBEATS * leader->heartbeat_ms)) {
        json_put(instance, PLACEMENT_REFUSALS, NULL);
        sync_queue_reset_wait(leader->queue, key);
    }
}

static gboolean schedule(Leader *leader, const char *key, PodSubject subject, json_t *instance,
                         GError **error)
{
    g_autoptr(json_t) wanted = pod_for_placement(subject);
    if (!leader_prune_pods(leader, key, wanted, NULL, error))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    json_t *pod = leader_ensure_pod(leader, wanted, &cause);
    if (error_is(cause, ERROR_FORBIDDEN) || error_is(cause, ERROR_INVALID)) {
        cluster_instance_report_unplaced(instance, "PodRefused", "Fix that, or edit its class.",
                                         cause->message);
        sync_queue_add(leader->queue, leader_sync_instance, key, leader->heartbeat_ms);
    } else if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    } else if (pod_host(pod) && node_is_unresponsive(informer_get(leader->nodes, pod_host(pod)))) {
        return informer_delete(leader->pods, pod, error);
    } else if (pod_host(pod) && !object_is_deleting(pod)) {
        assign(instance, pod_host(pod));
    } else if (pod_unschedulable_message(pod)) {
        report_unschedulable(leader, key, instance, pod_unschedulable_message(pod));
    }
    return TRUE;
}

/* Returns the unfenced host that has an orphan with this key, or NULL. */
static const char *find_orphan_host(const Leader *leader, const char *key)
{
    const char *host = g_hash_table_lookup(leader->orphans, key);
    return node_is_fenced(informer_get(leader->nodes, host)) ? NULL : host;
}

static gboolean place(Leader *leader, const char *key, json_t *instance, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) normalized = cluster_object_normalize(instance, &cause), class = NULL,
                      vm_class = NULL;
    if (!normalized ||
        !leader_find_classes(leader, json_text_at(normalized, "spec.instanceClassName"), &class,
                             &vm_class, &cause)) {
        cluster_instance_report_unplaced(instance, normalized ? "ClassNotReady" : "Invalid",
                                         normalized ? "Create or edit the class, or name another."
                                                    : "Edit the instance.",
                                         cause->message);
        return leader_prune_pods(leader, key, NULL, NULL, error);
    }
    if (find_orphan_host(leader, key)) {
        assign(instance, find_orphan_host(leader, key));
        return TRUE;
    }
    g_autoptr(json_t) spec = class_spec_of(class);
    return schedule(leader, key, (PodSubject){ instance, spec, vm_class }, instance, error);
}

static void reassign_from_fenced(const Leader *leader, const char *key, json_t *instance)
{
    /* A migrating VM may have reached its target, and only the target can tell. */
    const char *successor = json_at(instance, PLACEMENT_MOVING_TO)
                                ? json_text_at(instance, PLACEMENT_MOVING_TO)
                                : find_orphan_host(leader, key);
    if (successor) {
        json_put_text(instance, PLACEMENT_HOST, successor);
        json_object_del(json_at(instance, "status.placement"), "movingTo");
        return;
    }
    json_t *fenced = json_ensure_array(instance, PLACEMENT_FENCED);
    json_array_append(fenced, json_at(instance, PLACEMENT_LOCAL_UID));
    if (json_array_size(fenced) > MAX_FENCED)
        json_array_remove(fenced, 0);
    g_autofree char *message = g_strdup_printf(
        "%s is fenced, so the instance is recreated on another host, with new disks",
        cluster_instance_host(instance));
    cluster_instance_unassign(instance, "HostFenced", message);
}

static void check_host(const Leader *leader, const char *key, json_t *instance)
{
    g_autofree char *host = g_strdup(cluster_instance_host(instance));
    json_t *node = informer_get(leader->nodes, host);
    if (!node_is_unresponsive(node))
        return;
    g_autofree char *message =
        g_strconcat(host, node ? " has gone silent" : " has no Node in the cluster", NULL);
    g_autofree char *tip = g_strdup_printf(
        "Its VM may still run. If the host is permanently off: dvpnode cluster fence %s", host);
    /* Without a stored localUID, a copy has created nothing, and after this write never will. */
    if (!json_at(instance, PLACEMENT_LOCAL_UID) && !find_orphan_host(leader, key))
        cluster_instance_unassign(instance, "HostSilent", message);
    else if (node_is_fenced(node))
        reassign_from_fenced(leader, key, instance);
    else
        cluster_instance_report_unknown(instance, "HostSilent", tip, message);
}

static gboolean store_instance(Leader *leader, const json_t *instance, const json_t *edited,
                               GError **error)
{
    if (!informer_update(leader->instances, instance, edited, error))
        return FALSE;
    if (!json_same_at(instance, edited, PLACEMENT_FENCED))
        remote_record_event(leader->cluster, instance, TRUE, "HostFenced",
                            json_text_at(edited, "status.summary.message"));
    return TRUE;
}

gboolean leader_sync_instance(gpointer owner, const char *key, GError **error)
{
    Leader *leader = owner;
    json_t *instance = informer_get(leader->instances, key);
    if (!json_at(instance, PLACEMENT_REFUSALS) || cluster_instance_host(instance))
        sync_queue_reset_wait(leader->queue, key);
    if (!instance)
        return leader_prune_pods(leader, key, NULL, NULL, error);

    g_autoptr(json_t) edited = cluster_instance_edit(instance);
    gboolean has_finalizer = json_array_has_text(json_at(instance, FINALIZERS), HOST_KEY);
    if (cluster_instance_host(instance)) {
        check_host(leader, key, edited);
        if (json_same(instance, edited) && !leader_reserve_resources(leader, key, edited, error))
            return FALSE;
    } else if (object_is_deleting(instance)) {
        drop_finalizer(edited);
    } else if (has_finalizer && !place(leader, key, edited, error)) {
        return FALSE;
    }
    if (!object_is_deleting(instance) && !has_finalizer)
        json_array_append_new(json_ensure_array(edited, FINALIZERS), json_string(HOST_KEY));
    if (!json_at(instance, "status") && !json_object_size(json_at(edited, "status")))
        json_put(edited, "status", NULL);
    return store_instance(leader, instance, edited, error);
}
