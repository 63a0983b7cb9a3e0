/* Manages the placement Pods that reserve an instance's resources. */
#include "base/error.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/instance.h"
#include "cluster/objects/pod.h"
#include "model/class_spec.h"

#define NOMINATED_HOST "status.nominatedNodeName"

json_t *leader_ensure_pod(Leader *leader, const json_t *wanted, GError **error)
{
    g_autofree char *key = cluster_key(wanted);
    json_t *pod = informer_get(leader->pods, key);
    return pod ? pod : informer_create(leader->pods, wanted, error);
}

gboolean leader_prune_pods(Leader *leader, const char *key, const json_t *kept,
                           const json_t *also_kept, GError **error)
{
    g_autoptr(json_t) pods = informer_by_index(leader->pods, key);
    size_t i;
    json_t *pod;
    json_array_foreach (pods, i, pod)
        if (!json_same_at(pod, kept, "metadata.name") &&
            !json_same_at(pod, also_kept, "metadata.name") && !object_is_deleting(pod) &&
            !informer_delete(leader->pods, pod, error))
            return FALSE;
    return TRUE;
}

static json_t *find_reservation(const Leader *leader, const char *key, const json_t *wanted)
{
    g_autoptr(json_t) pods = informer_by_index(leader->pods, key);
    size_t i;
    json_t *pod;
    json_array_foreach (pods, i, pod)
        if (json_same_at(pod, wanted, "spec.nodeName") && pod_is_equivalent(pod, wanted) &&
            !object_is_deleting(pod))
            return pod;
    return NULL;
}

/* Checks whether a pending Pod is nominated for the host. The scheduler has then preempted Pods
 * there, and would preempt them again if they were recreated. */
static gboolean has_nominated_pod(const Leader *leader, const char *host)
{
    const char *key;
    json_t *pod;
    json_object_foreach (informer_all(leader->pods), key, pod)
        if (!pod_host(pod) && json_text_is(pod, NOMINATED_HOST, host))
            return TRUE;
    return FALSE;
}

static gboolean find_target(Leader *leader, const json_t *wanted, json_t *move, GError **error)
{
    json_t *pod = leader_ensure_pod(leader, wanted, error);
    if (pod_host(pod))
        json_put_text(move, "target", pod_host(pod));
    else if (!json_at(pod, NOMINATED_HOST))
        json_put_text(move, "refusal", pod_unschedulable_message(pod));
    return pod != NULL;
}

/* Returns the pending move. Drops it once the instance has left its host, or the host is uncordoned
 * and no migration has begun. */
static json_t *find_move(const Leader *leader, json_t *instance)
{
    const char *host = cluster_instance_host(instance);
    if (!json_text_is(instance, PLACEMENT_MOVE ".from", host) ||
        !(json_at(instance, PLACEMENT_MOVING_TO) ||
          json_is_true(json_at(informer_get(leader->nodes, host), "spec.unschedulable"))))
        json_object_del(json_at(instance, "status.placement"), "move");
    return json_at(instance, PLACEMENT_MOVE);
}

gboolean leader_reserve_resources(Leader *leader, const char *key, json_t *edited, GError **error)
{
    const char *host = cluster_instance_host(edited);
    g_autoptr(json_t) class = NULL, vm_class = NULL;
    leader_find_classes(leader, json_text_at(edited, "spec.instanceClassName"), &class, &vm_class,
                        NULL);
    json_t *snapshot = json_at(edited, "status.classSnapshot");
    g_autoptr(json_t) spec = snapshot ? json_incref(snapshot) : class ? class_spec_of(class) : NULL;
    /* Kubernetes deletes the Pods of a Node that is gone. */
    if (!spec || !informer_get(leader->nodes, host))
        return TRUE;

    PodSubject subject = { edited, spec, vm_class };
    g_autoptr(json_t) wanted = pod_for_reservation(subject, host);
    json_t *reservation = find_reservation(leader, key, wanted);
    if (!reservation && has_nominated_pod(leader, host)) {
        sync_queue_add(leader->queue, leader_sync_instance, key, leader->heartbeat_ms);
        return TRUE;
    }
    if (!reservation)
        reservation = leader_ensure_pod(leader, wanted, error);
    json_t *move = find_move(leader, edited);
    g_autoptr(json_t) move_pod =
        move && !json_at(move, "refusal") ? pod_for_migration(subject) : NULL;
    /* An earlier move's Pod is deleted first, because it may hold the only free capacity. */
    return reservation && leader_prune_pods(leader, key, reservation, move_pod, error) &&
           (!move_pod || find_target(leader, move_pod, move, error));
}
