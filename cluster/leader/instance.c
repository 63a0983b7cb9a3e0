/* The leader's sync of one cluster instance: finds it a host, and monitors that host's Node. */
#include "cluster/objects/instance.h"
#include "api/status.h"
#include "base/error.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/pod.h"
#include "model/class_spec.h"

enum {
    REFUSAL_EXPIRY_HEARTBEATS = 3,
    MAX_FENCED = 16,
};

static const Node *find_node(const Leader *leader, const char *name)
{
    return as_node(informer_get(leader->nodes, name));
}

static void assign(Instance *instance, const char *host)
{
    text_set(&instance->status.host, host);
    status_report(instance, REASON_ACCEPTED, NULL, "it is placed on %s", host);
    condition_set(instance, "Scheduled", TRUE, "Scheduled", NULL);
    condition_set_from_summary(instance, "Ready", FALSE);
}

static void report_unschedulable(Leader *leader, const char *key, Instance *instance,
                                 const char *cause)
{
    g_autoptr(GString) message = g_string_new(NULL);
    list_foreach (refusal, &instance->status.placement.refusals)
        g_string_append_printf(message, "%s refused it: %s; ", refusal->host, refusal->message);
    gboolean was_refused = message->len > 0;
    g_string_append(message, cause);
    cluster_instance_report_unplaced(instance, REASON_UNSCHEDULABLE,
                                     "Free some resources, add a host, or edit its class.",
                                     message->str);
    /* No other host fits, so the hosts that refused are tried again after a while. */
    if (was_refused && queue_has_waited(leader->queue, leader_sync_instance, key,
                                        REFUSAL_EXPIRY_HEARTBEATS * leader->heartbeat_ms)) {
        typed_clear(&instance->status.placement.refusals);
        queue_reset_wait(leader->queue, key);
    }
}

static gboolean schedule(Leader *leader, const char *key, PodSubject subject, Instance *instance,
                         GError **error)
{
    g_autoptr(Pod) wanted = pod_for_placement(subject);
    if (!leader_prune_pods(leader, key, wanted, NULL, error))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    const Pod *pod = leader_ensure_pod(leader, wanted, &cause);
    const char *host = OR_EMPTY(pod)->spec.node_name;
    if (error_is(cause, ERROR_FORBIDDEN) || error_is(cause, ERROR_INVALID)) {
        cluster_instance_report_unplaced(instance, REASON_POD_REFUSED,
                                         "Fix that, or edit its class.", cause->message);
        queue_add(leader->queue, leader_sync_instance, key, leader->heartbeat_ms);
    } else if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    } else if (host && node_is_unresponsive(find_node(leader, host))) {
        return informer_delete(leader->pods, &pod->object, error);
    } else if (host && !object_is_deleting(&pod->object)) {
        assign(instance, host);
    } else if (pod_unschedulable_message(pod)) {
        report_unschedulable(leader, key, instance, pod_unschedulable_message(pod));
    }
    return TRUE;
}

/* Returns the unfenced host that has an orphan with this key, or NULL. */
static const char *find_orphan_host(const Leader *leader, const char *key)
{
    const char *host = g_hash_table_lookup(leader->orphans, key);
    return node_is_fenced(find_node(leader, host)) ? NULL : host;
}

static gboolean place(Leader *leader, const char *key, Instance *instance, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Instance) normalized = as_instance(cluster_object_normalize(instance, &cause));
    g_autoptr(InstanceClass) class = NULL;
    g_autoptr(VmClass) vm_class = NULL;
    if (!normalized || !leader_find_classes(leader, normalized->spec.instance_class_name, &class,
                                            &vm_class, &cause)) {
        cluster_instance_report_unplaced(
            instance, normalized ? REASON_CLASS_NOT_READY : REASON_INVALID,
            normalized ? "Create or edit the class, or name another." : "Edit the instance.",
            cause->message);
        return leader_prune_pods(leader, key, NULL, NULL, error);
    }
    if (find_orphan_host(leader, key)) {
        assign(instance, find_orphan_host(leader, key));
        return TRUE;
    }
    g_autoptr(InstanceClassSpec) spec = class_spec_of(class);
    return schedule(leader, key, (PodSubject){ instance, spec, vm_class }, instance, error);
}

static void reassign_from_fenced(const Leader *leader, const char *key, Instance *instance)
{
    InstancePlacement *placement = &instance->status.placement;
    /* A migrating VM may have reached its target, and only the target can tell. */
    const char *successor =
        placement->moving_to ? placement->moving_to : find_orphan_host(leader, key);
    if (successor) {
        text_set(&instance->status.host, successor);
        text_set(&placement->moving_to, NULL);
        return;
    }
    texts_add(&placement->fenced, placement->local_uid);
    if (placement->fenced.len > MAX_FENCED)
        list_remove(&placement->fenced, 0);
    g_autofree char *message = g_strdup_printf(
        "%s is fenced, so the instance is recreated on another host, with new disks",
        instance->status.host);
    cluster_instance_unassign(instance, REASON_HOST_FENCED, message);
}

static void check_host(const Leader *leader, const char *key, Instance *instance)
{
    const char *host = instance->status.host;
    const Node *node = find_node(leader, host);
    if (!node_is_unresponsive(node))
        return;
    g_autofree char *message =
        g_strconcat(host, node ? " has gone silent" : " has no Node in the cluster", NULL);
    g_autofree char *tip = g_strdup_printf(
        "Its VM may still run. If the host is permanently off: dvpnode cluster fence %s", host);
    /* Without a stored localUID, a copy has created nothing, and after this write never will. */
    if (!instance->status.placement.local_uid && !find_orphan_host(leader, key))
        cluster_instance_unassign(instance, REASON_HOST_SILENT, message);
    else if (node_is_fenced(node))
        reassign_from_fenced(leader, key, instance);
    else
        cluster_instance_report_silent(instance, tip, message);
}

static gboolean store_instance(Leader *leader, const Instance *instance, const Instance *edited,
                               GError **error)
{
    if (!informer_update(leader->instances, instance, edited, error))
        return FALSE;
    if (!typed_equal(&instance->status.placement.fenced, &edited->status.placement.fenced))
        remote_record_event(leader->cluster, instance, TRUE, "HostFenced",
                            edited->status.summary.message);
    return TRUE;
}

gboolean leader_sync_instance(gpointer owner, const char *key, GError **error)
{
    Leader *leader = owner;
    const Instance *instance = as_instance(informer_get(leader->instances, key));
    if (!instance || !instance->status.placement.refusals.len || instance->status.host)
        queue_reset_wait(leader->queue, key);
    if (!instance)
        return leader_prune_pods(leader, key, NULL, NULL, error);

    g_autoptr(Instance) edited = as_instance(object_copy(instance));
    gboolean has_finalizer = object_has_finalizer(instance, HOST_KEY);
    if (instance->status.host) {
        check_host(leader, key, edited);
        if (object_equal(instance, edited) && !leader_reserve_resources(leader, key, edited, error))
            return FALSE;
    } else if (object_is_deleting(instance)) {
        texts_remove(&edited->metadata.finalizers, HOST_KEY);
    } else if (has_finalizer && !place(leader, key, edited, error)) {
        return FALSE;
    }
    if (!object_is_deleting(instance) && !has_finalizer)
        texts_add(&edited->metadata.finalizers, HOST_KEY);
    return store_instance(leader, instance, edited, error);
}
