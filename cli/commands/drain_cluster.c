#include "cli/commands/drain_cluster.h"

#include "base/error.h"
#include "cli/common/host.h"
#include "cli/common/interrupt.h"
#include "cli/common/targets.h"
#include "cluster/objects/instance.h"

enum {
    POLL_MS = 100,
    /* Long enough for a new leader to take over. */
    SCHEDULER_TIMEOUT_S = 120,
};

typedef struct {
    Remote *cluster;
    const json_t *vm;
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
        g_autoptr(json_t) node = NULL;
        if (!remote_find(query->cluster, &node_kind, NULL, query->host, &node, error))
            return FALSE;
        if (json_is_true(json_at(node, "spec.unschedulable")))
            return TRUE;
    } while (wait_to_poll(query, "the Node's cordon; see systemctl status dvpnode-cluster", error));
    return FALSE;
}

static gboolean is_ruled_out(const json_t *dry_run, const json_t *peer)
{
    size_t i;
    json_t *blocker;
    json_array_foreach (json_at(dry_run, "status.obstacles"), i, blocker)
        if (json_text_is(blocker, "host", object_name(peer)) &&
            !json_is_true(json_at(blocker, "transient")))
            return TRUE;
    return json_is_true(json_at(peer, "spec.fenced"));
}

static json_t *build_move_request(Client *agent, const DrainItem *item, const char *host,
                                  GError **error)
{
    g_autoptr(json_t) peers = targets_list(agent, KIND_PEER, NULL, error), names = json_array();
    size_t i;
    json_t *peer;
    json_array_foreach (peers, i, peer)
        if (!is_ruled_out(item->operation, peer))
            json_array_append(names, json_at(peer, "metadata.name"));
    g_autofree char *id = g_uuid_string_random(), *reasons = drain_plan_reasons(item->operation);
    if (peers && !json_array_size(names))
        fail(error, ERROR_INVALID, "%s", reasons);
    return json_array_size(names)
               ? json_pack("{s:s, s:s, s:O}", "id", id, "from", host, "candidates", names)
               : NULL;
}

static gboolean find_cluster_instance(const TargetQuery *query, json_t **instance, GError **error)
{
    if (!remote_find(query->cluster, &kinds[KIND_INSTANCE], object_namespace(query->vm),
                     object_name(query->vm), instance, error))
        return FALSE;
    json_t *owner = json_array_get(json_at(query->vm, "metadata.ownerReferences"), 0);
    if (!owner || !json_same(json_at(*instance, PLACEMENT_LOCAL_UID), json_at(owner, "uid")))
        g_clear_pointer(instance, json_decref);
    return TRUE;
}

/* Writes the move request and polls for the leader's answer. Writes it again after a conflict, or
 * if the leader has dropped it. */
static gboolean await_target(const TargetQuery *query, json_t *request, char **target,
                             GError **error)
{
    do {
        g_autoptr(json_t) instance = NULL;
        if (!find_cluster_instance(query, &instance, error) || !instance)
            return !*error;
        json_t *move = json_at(instance, PLACEMENT_MOVE);
        if (!json_same_at(move, request, "id")) {
            g_autoptr(json_t) edited = cluster_instance_edit(instance);
            json_put(edited, PLACEMENT_MOVE, json_incref(request));
            json_decref(
                remote_update(query->cluster, &kinds[KIND_INSTANCE], instance, edited, error));
            if (*error && !error_is(*error, ERROR_CONFLICT))
                return FALSE;
            g_clear_error(error);
        } else if (json_at(move, "refusal")) {
            return fail(error, ERROR_INVALID, "%s", json_text_at(move, "refusal"));
        } else if (json_at(move, "target")) {
            *target = g_strdup(json_text_at(move, "target"));
            return TRUE;
        }
    } while (wait_to_poll(query, "the cluster's scheduler", error));
    return FALSE;
}

gboolean drain_cluster_choose(Remote *cluster, Client *agent, const DrainItem *item,
                              gint64 deadline_us, char **target, GError **error)
{
    g_autoptr(json_t) host = host_fetch(agent, error), instance = NULL;
    TargetQuery query = { cluster, item->vm, object_name(host),
                          MIN(deadline_us,
                              g_get_monotonic_time() + SCHEDULER_TIMEOUT_S * G_TIME_SPAN_SECOND) };
    if (!host || !find_cluster_instance(&query, &instance, error) || !instance)
        return !*error;
    g_autoptr(json_t) request = build_move_request(agent, item, query.host, error);
    return request && await_cordon(&query, error) && await_target(&query, request, target, error);
}
