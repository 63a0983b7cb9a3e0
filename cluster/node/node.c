/* Maintains the host's Node. Preserves whatever others have added to the Node. */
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
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (GList *each = informer_all(controller->local[KIND_INSTANCE]); each; each = each->next) {
        const Instance *copy = each->data;
        g_autofree char *key = cluster_key(copy);
        if (object_is_copy(copy) && !copy_is_staged(copy) && !object_is_deleting(copy) &&
            copy->status.phase != PHASE_MIGRATING &&
            !cluster_instance_owns_copy(node_find_instance(controller, key), copy))
            g_ptr_array_add(keys, g_steal_pointer(&key));
    }
    g_ptr_array_sort(keys, text_compare_items);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < keys->len && list->len < MAX_ORPHAN_BYTES; i++)
        g_string_append_printf(list, "%s%s", i ? "," : "", (char *)keys->pdata[i]);
    return g_string_free(list, list->len == 0);
}

static void put_metadata(const NodeController *controller, Node *node)
{
    const Host *host = node_host(controller);
    g_autofree char *orphans = list_orphans(controller);
    g_autoptr(TextMap) labels = typed_dup(&host->metadata.labels);
    g_auto(TextMap) annotations = { 0 };
    map_set(labels, HOST_KEY, controller->name);
    map_set(&annotations, HOST_UID_ANNOTATION, object_uid(host));
    map_set(&annotations, ORPHANS_ANNOTATION, orphans);
    object_sync_metadata(&node->object, labels, &annotations, COPIED_KEYS_ANNOTATION);
}

static Taint *find_taint(const TaintList *taints, const Taint *wanted)
{
    list_foreach (taint, taints)
        if (text_equal(taint->key, wanted->key) && taint->effect == wanted->effect)
            return taint;
    return NULL;
}

static void put_taint(TaintList *taints, const Taint *wanted)
{
    Taint *taint = find_taint(taints, wanted);
    if (!taint)
        taint = list_append(taints, wanted);
    text_set(&taint->value, text_or_null(wanted->value));
}

static void put_spec(const NodeController *controller, Node *node)
{
    const char *recorded = object_annotation(&node->object, COPIED_SPEC_ANNOTATION);
    g_autoptr(json_t) old_json = recorded ? json_parse(recorded, strlen(recorded), NULL) : NULL;
    g_auto(HostSpec) old = { 0 };
    typed_from_json(&old, old_json);
    const HostSpec *spec = &node_host(controller)->spec;
    TaintList *taints = &node->spec.taints;
    list_foreach (taint, &old.taints)
        if (!find_taint(&spec->taints, taint) && find_taint(taints, taint))
            list_remove(taints, (guint)(find_taint(taints, taint) - taints->items));
    list_foreach (taint, &spec->taints)
        put_taint(taints, taint);
    put_taint(taints, &(Taint){ .key = HOST_KEY, .effect = TAINT_EFFECT_NO_SCHEDULE });

    if (spec->unschedulable || old.unschedulable)
        node->spec.unschedulable = spec->unschedulable;
    g_autoptr(json_t) json = typed_to_json(spec);
    g_autofree char *spec_text = json_object_size(json) ? json_print(json) : NULL;
    if (!json_same(json, old_json))
        object_annotate(&node->object, COPIED_SPEC_ANNOTATION, spec_text);
}

static void put_quantities(TextMap *quantities, const json_t *demand)
{
    if (!demand_equals_quantities(demand, quantities))
        demand_to_quantities(demand, quantities);
}

static void put_status(const NodeController *controller, Node *node)
{
    g_autoptr(json_t) allocatable = node_allocatable(controller), capacity = json_object();
    demand_add_resources(capacity, resources_from_map(&node_host(controller)->status.capacity));
    json_object_update_missing(capacity, allocatable);
    put_quantities(&node->status.allocatable, allocatable);
    put_quantities(&node->status.capacity, capacity);
    text_set(&node->status.node_info.container_runtime_version, "dvpnode://" DVPNODE_VERSION);
    if (!node_is_unresponsive(node))
        return;

    /* Also clears the conditions that Kubernetes added while the Node was unresponsive. */
    g_autofree char *now = clock_format(clock_now_s());
    NodeCondition ready = {
        .type = "Ready",
        .status = CONDITION_STATUS_TRUE,
        .reason = "AgentReady",
        .message = "the agent is responding",
        .last_transition_time = now,
        .last_heartbeat_time = now,
    };
    typed_set(&node->status.conditions, &(NodeConditionList){ &ready, 1 });
}

static gboolean check_owner(const NodeController *controller, const Object *node, GError **error)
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
    const Object *node = informer_get(controller->node, controller->name);
    if (node && !check_owner(controller, node, error))
        return FALSE;
    g_autoptr(Node) wanted =
        as_node(node ? object_copy(node) : object_new_of_kind(&node_kind, NULL, controller->name));
    put_metadata(controller, wanted);
    put_spec(controller, wanted);
    put_status(controller, wanted);
    if (!(node ? informer_update(controller->node, node, &wanted->object, error)
               : informer_create(controller->node, &wanted->object, error)))
        return FALSE;
    if (node_is_unresponsive(as_node(node))) {
        g_message("node/%s is ready", controller->name);
        lease_renew_now(controller->lease);
    }
    return TRUE;
}
