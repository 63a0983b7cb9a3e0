/* The Pods that hold an instance's room. */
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
    g_autoptr(json_t) pods = informer_group(leader->pods, key);
    size_t i;
    json_t *pod;
    json_array_foreach (pods, i, pod)
        if (!json_same_at(pod, kept, "metadata.name") &&
            !json_same_at(pod, also_kept, "metadata.name") && !object_is_deleting(pod) &&
            !informer_delete(leader->pods, pod, error))
            return FALSE;
    return TRUE;
}

static json_t *find_holder(const Leader *leader, const char *key, const json_t *wanted)
{
    g_autoptr(json_t) pods = informer_group(leader->pods, key);
    size_t i;
    json_t *pod;
    json_array_foreach (pods, i, pod)
        if (json_same_at(pod, wanted, "spec.nodeName") && pod_is_equivalent(pod, wanted) &&
            !object_is_deleting(pod))
            return pod;
    return NULL;
}

/* The scheduler has then deleted Pods there to make room, and would do so again. */
static gboolean is_awaited(const Leader *leader, const char *host)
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

/* A move lasts until the record has left its host, or that is uncordoned. */
static json_t *find_move(const Leader *leader, json_t *record)
{
    const char *host = cluster_instance_host(record);
    if (!json_text_is(record, PLACEMENT_MOVE ".from", host) ||
        !(json_at(record, PLACEMENT_MOVING_TO) ||
          json_is_true(json_at(informer_get(leader->nodes, host), "spec.unschedulable"))))
        json_object_del(json_at(record, "status.placement"), "move");
    return json_at(record, PLACEMENT_MOVE);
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
    g_autoptr(json_t) wanted = pod_to_reserve(subject, host);
    json_t *holder = find_holder(leader, key, wanted);
    if (!holder && is_awaited(leader, host)) {
        sync_queue_add(leader->work, leader_sync_instance, key, leader->heartbeat_ms);
        return TRUE;
    }
    if (!holder)
        holder = leader_ensure_pod(leader, wanted, error);
    json_t *move = find_move(leader, edited);
    g_autoptr(json_t) mover = move && !json_at(move, "refusal") ? pod_to_migrate(subject) : NULL;
    /* An earlier move's Pod goes first, as it may hold the only room there is. */
    return holder && leader_prune_pods(leader, key, holder, mover, error) &&
           (!mover || find_target(leader, mover, move, error));
}
