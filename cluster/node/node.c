/* Maintains the host's Node and its Lease. Preserves whatever others have added to the Node. */
#include "api/status.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"

/* The Host's spec as it was last copied. */
#define COPIED_SPEC_ANNOTATION "dvpnode.io/copied-spec"

enum {
    /* Kubernetes limits an object's annotations to 256 KiB in total. */
    MAX_ORPHAN_BYTES = 128 * 1024,
};

gboolean node_is_registered(const NodeController *controller)
{
    const char *uid =
        object_annotation(informer_get(controller->node, controller->name), HOST_UID_ANNOTATION);
    return g_strcmp0(uid, object_uid(node_host(controller))) == 0;
}

static char *list_orphans(const NodeController *controller)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    const char *key;
    json_t *copy;
    json_object_foreach (informer_all(controller->local[KIND_INSTANCE]), key, copy)
        if (object_is_copy(copy) && !copy_is_staged(copy) && !object_is_deleting(copy) &&
            !json_text_is(copy, "status.phase", "Migrating") &&
            !cluster_instance_owns_copy(node_find_instance(controller, key), copy))
            g_ptr_array_add(keys, (gpointer)key);
    g_ptr_array_sort(keys, text_compare_items);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < keys->len && list->len < MAX_ORPHAN_BYTES; i++)
        g_string_append_printf(list, "%s%s", i ? "," : "", (char *)keys->pdata[i]);
    return g_string_free(list, list->len == 0);
}

static void put_metadata(const NodeController *controller, json_t *node)
{
    json_t *host = node_host(controller);
    g_autofree char *orphans = list_orphans(controller);
    g_autoptr(json_t) metadata =
        json_pack("{s:{s:s}, s:{s:s, s:s*}}", "labels", HOST_KEY, controller->name, "annotations",
                  HOST_UID_ANNOTATION, object_uid(host), ORPHANS_ANNOTATION, orphans);
    json_object_update_missing(json_at(metadata, "labels"), json_at(host, "metadata.labels"));
    object_sync_metadata(node, metadata, COPIED_KEYS_ANNOTATION);
}

static size_t find_taint(const json_t *taints, const json_t *taint)
{
    size_t i = 0;
    while (i < json_array_size(taints) &&
           !(json_same_at(json_array_get(taints, i), taint, "key") &&
             json_same_at(json_array_get(taints, i), taint, "effect")))
        i++;
    return i;
}

static void put_taint(json_t *taints, const json_t *taint)
{
    size_t at = find_taint(taints, taint);
    if (at == json_array_size(taints))
        json_array_append_new(taints, json_deep_copy(taint));
    const char *value = json_text_at(taint, "value");
    json_put_text(json_array_get(taints, at), "value", text_or_null(value));
}

static void put_spec(const NodeController *controller, json_t *node)
{
    const char *recorded = object_annotation(node, COPIED_SPEC_ANNOTATION);
    g_autoptr(json_t) old = recorded ? json_parse(recorded, strlen(recorded), NULL) : NULL;
    json_t *spec = json_at(node_host(controller), "spec"), *wanted = json_at(spec, "taints");
    json_t *taints = json_ensure_array(node, "spec.taints"), *taint;
    size_t i;
    json_array_foreach (json_at(old, "taints"), i, taint)
        if (find_taint(wanted, taint) == json_array_size(wanted))
            json_array_remove(taints, find_taint(taints, taint));
    json_array_foreach (wanted, i, taint)
        put_taint(taints, taint);
    g_autoptr(json_t) host_taint = json_pack("{s:s, s:s}", "key", HOST_KEY, "effect", "NoSchedule");
    put_taint(taints, host_taint);

    if (json_is_true(json_at(spec, "unschedulable")))
        json_put(node, "spec.unschedulable", json_true());
    else if (json_is_true(json_at(old, "unschedulable")))
        json_put(node, "spec.unschedulable", NULL);
    g_autofree char *spec_text = json_object_size(spec) ? json_print(spec) : NULL;
    object_annotate(node, COPIED_SPEC_ANNOTATION, spec_text);
}

static void put_quantities(json_t *node, const char *path, const json_t *demand)
{
    if (!demand_equals_quantities(demand, json_at(node, path)))
        json_put(node, path, demand_to_quantities(demand));
}

static void put_status(const NodeController *controller, json_t *node)
{
    g_autoptr(json_t) allocatable = node_allocatable(controller), capacity = json_object();
    demand_add_resources(capacity,
                         resources_from_json(json_at(node_host(controller), "status.capacity")));
    json_object_update_missing(capacity, allocatable);
    put_quantities(node, "status.allocatable", allocatable);
    put_quantities(node, "status.capacity", capacity);
    json_put_text(node, "status.nodeInfo.containerRuntimeVersion", "dvpnode://" DVPNODE_VERSION);
    if (!node_is_unresponsive(node))
        return;

    /* Also clears the conditions that Kubernetes added while the Node was unresponsive. */
    g_autofree char *now = clock_format(clock_now_s());
    json_put(node, "status.conditions", NULL);
    condition_set(json_at(node, "status"), "Ready", TRUE, "AgentReady", "the agent is responding");
    json_put_text(condition_find(json_at(node, "status"), "Ready"), "lastHeartbeatTime", now);
}

static gboolean check_owner(const NodeController *controller, const json_t *node, GError **error)
{
    if (!object_label_value(node, HOST_KEY) && !node_is_registered(controller))
        return fail(error, ERROR_INVALID,
                    "the cluster has a Node %s that is not dvpnode's; a host cannot be both",
                    controller->name);
    return !object_annotation(node, HOST_UID_ANNOTATION) || node_is_registered(controller) ||
           fail(error, ERROR_INVALID,
                "the Node %s belongs to another host of that name; if that host is permanently "
                "gone: kubectl delete node %s",
                controller->name, controller->name);
}

gboolean node_sync(gpointer owner, const char *key G_GNUC_UNUSED, GError **error)
{
    NodeController *controller = owner;
    json_t *node = informer_get(controller->node, controller->name);
    if (node && !check_owner(controller, node, error))
        return FALSE;
    g_autoptr(json_t) wanted =
        node ? json_deep_copy(node) : cluster_object_new(&node_kind, NULL, controller->name);
    put_metadata(controller, wanted);
    put_spec(controller, wanted);
    put_status(controller, wanted);
    if (!(node ? informer_update(controller->node, node, wanted, error)
               : informer_create(controller->node, wanted, error)))
        return FALSE;
    if (node_is_unresponsive(node)) {
        g_message("node/%s is ready", controller->name);
        sync_queue_add(controller->node_queue, node_heartbeat, "", 0);
    }
    return TRUE;
}

gboolean node_heartbeat(gpointer owner, const char *key, GError **error)
{
    NodeController *controller = owner;
    sync_queue_add(controller->node_queue, node_heartbeat, key, controller->heartbeat_ms);
    controller->lease.owner = informer_get(controller->node, controller->name);
    return !node_is_registered(controller) || lease_acquire_or_renew(&controller->lease, error);
}
