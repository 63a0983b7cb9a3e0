/* Manages the placement Pods that reserve an instance's resources. */
#include "base/error.h"
#include "base/text.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/instance.h"
#include "cluster/objects/pod.h"
#include "model/class_spec.h"

static gboolean is_same_pod(const Pod *pod, const Pod *other)
{
    return other && text_equal(object_name(&pod->object), object_name(&other->object));
}

const Pod *leader_ensure_pod(Leader *leader, const Pod *wanted, GError **error)
{
    g_autofree char *key = cluster_key(&wanted->object);
    const Object *pod = informer_get(leader->pods, key);
    return as_pod(pod ? pod : informer_create(leader->pods, &wanted->object, error));
}

gboolean leader_prune_pods(Leader *leader, const char *key, const Pod *kept, const Pod *also_kept,
                           GError **error)
{
    g_autoptr(GPtrArray) pods = informer_by_index(leader->pods, key);
    for (guint i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        if (!is_same_pod(pod, kept) && !is_same_pod(pod, also_kept) &&
            !object_is_deleting(&pod->object) &&
            !informer_delete(leader->pods, &pod->object, error))
            return FALSE;
    }
    return TRUE;
}

static const Pod *find_reservation(const Leader *leader, const char *key, const Pod *wanted)
{
    g_autoptr(GPtrArray) pods = informer_by_index(leader->pods, key);
    for (guint i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        if (text_equal(pod->spec.node_name, wanted->spec.node_name) &&
            pod_is_equivalent(pod, wanted) && !object_is_deleting(&pod->object))
            return pod;
    }
    return NULL;
}

/* Checks whether a pending Pod is nominated for the host. The scheduler has then preempted Pods
 * there, and would preempt them again if they were recreated. */
static gboolean has_nominated_pod(const Leader *leader, const char *host)
{
    for (GList *each = informer_all(leader->pods); each; each = each->next) {
        const Pod *pod = each->data;
        if (!pod->spec.node_name && text_equal(pod->status.nominated_node_name, host))
            return TRUE;
    }
    return FALSE;
}

static gboolean find_target(Leader *leader, const Pod *wanted, MoveRequest *move, GError **error)
{
    const Pod *pod = leader_ensure_pod(leader, wanted, error);
    if (!pod)
        return FALSE;
    if (pod->spec.node_name)
        text_set(&move->target, pod->spec.node_name);
    else if (!pod->status.nominated_node_name)
        text_set(&move->refusal, pod_unschedulable_message(pod));
    return TRUE;
}

/* Returns the pending move. Drops it once the instance has left its host, or the host is uncordoned
 * and no migration has begun. */
static MoveRequest *find_move(Instance *instance, const Node *node)
{
    InstancePlacement *placement = &instance->status.placement;
    if (text_equal(placement->move.from, instance->status.host) &&
        (placement->moving_to || node->spec.unschedulable))
        return &placement->move;
    typed_clear(&placement->move);
    return NULL;
}

gboolean leader_reserve_resources(Leader *leader, const char *key, Instance *edited, GError **error)
{
    const char *host = edited->status.host;
    g_autoptr(InstanceClass) class = NULL;
    g_autoptr(VmClass) vm_class = NULL;
    leader_find_classes(leader, edited->spec.instance_class_name, &class, &vm_class, NULL);
    const InstanceClassSpec *snapshot = &edited->status.class_snapshot;
    g_autoptr(InstanceClassSpec) spec = typed_is_set(snapshot) ? typed_dup(snapshot)
                                        : class                ? class_spec_of(class)
                                                               : NULL;
    const Node *node = as_node(informer_get(leader->nodes, host));
    /* Kubernetes deletes the Pods of a Node that is gone. */
    if (!spec || !node)
        return TRUE;

    PodSubject subject = { edited, spec, vm_class };
    g_autoptr(Pod) wanted = pod_for_reservation(subject, host);
    const Pod *reservation = find_reservation(leader, key, wanted);
    if (!reservation && has_nominated_pod(leader, host)) {
        queue_add(leader->queue, leader_sync_instance, key, leader->heartbeat_ms);
        return TRUE;
    }
    if (!reservation)
        reservation = leader_ensure_pod(leader, wanted, error);
    MoveRequest *move = find_move(edited, node);
    g_autoptr(Pod) move_pod = move && !move->refusal ? pod_for_migration(subject) : NULL;
    /* An earlier move's Pod is deleted first, because it may hold the only free capacity. */
    return reservation && leader_prune_pods(leader, key, reservation, move_pod, error) &&
           (!move_pod || find_target(leader, move_pod, move, error));
}
