#include "cli/commands/drain_cluster.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/host.h"
#include "cli/common/interrupt.h"
#include "cluster/objects/instance.h"

enum {
    POLL_MS = 100,
    /* Long enough for a new leader to take over. */
    SCHEDULER_TIMEOUT_S = 120,
};

typedef struct {
    Remote *cluster;
    const Vm *vm;
    const char *host;
    gint64 deadline_us;
} TargetQuery;

static gboolean wait_to_poll(const TargetQuery *query, const char *awaited, GError **error)
{
    if (interrupt_is_pending())
        return fail(error, ERROR_FAILED, "interrupted");
    if (g_get_monotonic_time() >= query->deadline_us)
        return fail(error, ERROR_FAILED, "timed out waiting for %s", awaited);
    g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    return TRUE;
}

/* Waits until the Node is cordoned. Before that, the leader would drop the move request. */
static gboolean await_cordon(const TargetQuery *query, GError **error)
{
    do {
        g_autoptr(Object) node = NULL;
        if (!remote_find(query->cluster, &node_kind, NULL, query->host, &node, error))
            return FALSE;
        if (node && as_node(node)->spec.unschedulable)
            return TRUE;
    } while (wait_to_poll(query, "the Node's cordon; see systemctl status dvpnode-cluster", error));
    return FALSE;
}

static gboolean is_ruled_out(const Operation *dry_run, const Peer *peer)
{
    list_foreach (blocker, &dry_run->status.obstacles)
        if (text_equal(blocker->host, object_name(peer)) && !blocker->transient)
            return TRUE;
    return peer->spec.fenced;
}

static gboolean build_move_request(Client *agent, const DrainItem *item, const char *host,
                                   MoveRequest *request, GError **error)
{
    g_autoptr(GPtrArray) peers = client_list_objects(agent, KIND_PEER, NULL, error);
    if (!peers)
        return FALSE;
    text_take(&request->id, g_uuid_string_random());
    text_set(&request->from, host);
    for (guint i = 0; i < peers->len; i++)
        if (!is_ruled_out(item->operation, peers->pdata[i]))
            texts_add(&request->candidates, object_name(peers->pdata[i]));
    g_autofree char *reasons = drain_plan_reasons(item->operation);
    return request->candidates.len || fail(error, ERROR_INVALID, "%s", reasons);
}

static gboolean find_cluster_instance(const TargetQuery *query, Object **instance, GError **error)
{
    if (!remote_find(query->cluster, &kinds[KIND_INSTANCE], object_namespace(query->vm),
                     object_name(query->vm), instance, error))
        return FALSE;
    const OwnerReferenceList *owners = &query->vm->metadata.owner_references;
    const char *local_uid = OR_EMPTY(as_instance(*instance))->status.placement.local_uid;
    if (!owners->len || !text_equal(local_uid, owners->items[0].uid))
        g_clear_pointer(instance, object_unref);
    return TRUE;
}

/* Writes the move request and polls for the leader's answer. Writes it again after a conflict, or
 * if the leader has dropped it. */
static gboolean await_target(const TargetQuery *query, const MoveRequest *request, char **target,
                             GError **error)
{
    do {
        g_autoptr(Object) instance = NULL;
        if (!find_cluster_instance(query, &instance, error) || !instance)
            return !*error;
        const MoveRequest *move = &as_instance(instance)->status.placement.move;
        if (!text_equal(move->id, request->id)) {
            g_autoptr(Instance) edited = as_instance(object_copy(instance));
            typed_set(&edited->status.placement.move, request);
            object_unref(remote_update(query->cluster, instance, edited, error));
            if (*error && !error_is(*error, ERROR_CONFLICT))
                return FALSE;
            g_clear_error(error);
        } else if (move->refusal) {
            return fail(error, ERROR_INVALID, "%s", move->refusal);
        } else if (move->target) {
            *target = g_strdup(move->target);
            return TRUE;
        }
    } while (wait_to_poll(query, "the cluster's scheduler", error));
    return FALSE;
}

gboolean drain_cluster_choose(Remote *cluster, Client *agent, const DrainItem *item,
                              gint64 deadline_us, char **target, GError **error)
{
    g_autoptr(Host) host = host_fetch(agent, error);
    g_autoptr(Object) instance = NULL;
    TargetQuery query = { cluster, item->vm, object_name(host),
                          MIN(deadline_us,
                              g_get_monotonic_time() + SCHEDULER_TIMEOUT_S * G_TIME_SPAN_SECOND) };
    if (!host || !find_cluster_instance(&query, &instance, error) || !instance)
        return !*error;
    g_auto(MoveRequest) request = { 0 };
    return build_move_request(agent, item, query.host, &request, error) &&
           await_cordon(&query, error) && await_target(&query, &request, target, error);
}
