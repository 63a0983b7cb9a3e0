#include "cli/commands/drain_cluster.h"

#include "base/error.h"
#include "cli/common/host.h"
#include "cli/common/interrupt.h"
#include "cli/common/targets.h"
#include "cluster/objects/instance.h"

enum {
    POLL_MS = 100,
    /* Enough for a new leader to take over. */
    PATIENCE_S = 120,
};

typedef struct {
    Remote *cluster;
    const json_t *vm;
    const char *host;
    gint64 deadline_us;
} Asking;

static gboolean pause_for(const Asking *asking, const char *awaited, GError **error)
{
    if (interrupt_is_pending())
        return fail(error, ERROR_FAILED, "interrupted");
    if (g_get_monotonic_time() >= asking->deadline_us)
        return fail(error, ERROR_FAILED, "timed out waiting for %s", awaited);
    g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    return TRUE;
}

/* Until then, the leader would drop the wish. */
static gboolean await_cordon(const Asking *asking, GError **error)
{
    do {
        g_autoptr(json_t) node = NULL;
        if (!remote_find(asking->cluster, &node_kind, NULL, asking->host, &node, error))
            return FALSE;
        if (json_is_true(json_at(node, "spec.unschedulable")))
            return TRUE;
    } while (pause_for(asking, "the Node's cordon; see systemctl status dvpnode-cluster", error));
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

static json_t *make_wish(Client *agent, const DrainItem *item, const char *host, GError **error)
{
    g_autoptr(json_t) peers = targets_list(agent, KIND_PEER, NULL, error), names = json_array();
    size_t i;
    json_t *peer;
    json_array_foreach (peers, i, peer)
        if (!is_ruled_out(item->move, peer))
            json_array_append(names, json_at(peer, "metadata.name"));
    g_autofree char *id = g_uuid_string_random(), *reasons = drain_plan_reasons(item->move);
    if (peers && !json_array_size(names))
        fail(error, ERROR_INVALID, "%s", reasons);
    return json_array_size(names)
               ? json_pack("{s:s, s:s, s:O}", "id", id, "from", host, "candidates", names)
               : NULL;
}

static gboolean find_record(const Asking *asking, json_t **record, GError **error)
{
    if (!remote_find(asking->cluster, &kinds[KIND_INSTANCE], object_namespace(asking->vm),
                     object_name(asking->vm), record, error))
        return FALSE;
    json_t *owner = json_array_get(json_at(asking->vm, "metadata.ownerReferences"), 0);
    if (!owner || !json_same(json_at(*record, PLACEMENT_LOCAL_UID), json_at(owner, "uid")))
        g_clear_pointer(record, json_decref);
    return TRUE;
}

/* The wish is written again if a write of another's has met it, or the leader has dropped it. */
static gboolean await_answer(const Asking *asking, json_t *wish, char **target, GError **error)
{
    do {
        g_autoptr(json_t) record = NULL;
        if (!find_record(asking, &record, error) || !record)
            return !*error;
        json_t *move = json_at(record, PLACEMENT_MOVE);
        if (!json_same_at(move, wish, "id")) {
            g_autoptr(json_t) edited = cluster_instance_edit(record);
            json_put(edited, PLACEMENT_MOVE, json_incref(wish));
            json_decref(
                remote_update(asking->cluster, &kinds[KIND_INSTANCE], record, edited, error));
            if (*error && !error_is(*error, ERROR_CONFLICT))
                return FALSE;
            g_clear_error(error);
        } else if (json_at(move, "refusal")) {
            return fail(error, ERROR_INVALID, "%s", json_text_at(move, "refusal"));
        } else if (json_at(move, "target")) {
            *target = g_strdup(json_text_at(move, "target"));
            return TRUE;
        }
    } while (pause_for(asking, "the cluster's scheduler", error));
    return FALSE;
}

gboolean drain_cluster_choose(Remote *cluster, Client *agent, const DrainItem *item,
                              gint64 deadline_us, char **target, GError **error)
{
    g_autoptr(json_t) host = host_fetch(agent, error), record = NULL;
    Asking asking = { cluster, item->vm, object_name(host),
                      MIN(deadline_us, g_get_monotonic_time() + PATIENCE_S * G_TIME_SPAN_SECOND) };
    if (!host || !find_record(&asking, &record, error) || !record)
        return !*error;
    g_autoptr(json_t) wish = make_wish(agent, item, asking.host, error);
    return wish && await_cordon(&asking, error) && await_answer(&asking, wish, target, error);
}
