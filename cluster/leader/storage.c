/* Checks whether the disks of an instance's replacement would fit on any host. */
#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"

/* Returns the storage demand on each host, by host name, excluding the disks of `replaced`. */
static json_t *sum_disks(const Leader *leader, const Instance *replaced)
{
    json_t *sums = json_object();
    for (GList *each = informer_all(leader->instances); each; each = each->next) {
        const Instance *instance = each->data;
        const char *host = instance->status.host;
        if (!host || !typed_is_set(&instance->status.class_snapshot) ||
            text_equal(object_uid(instance), object_uid(replaced)))
            continue;
        if (!json_object_get(sums, host))
            json_object_set_new(sums, host, json_object());
        g_autoptr(json_t) disks = demand_of_disks(&instance->status.class_snapshot);
        demand_add_all(json_object_get(sums, host), disks);
    }
    return sums;
}

static gboolean fits(const Node *node, const json_t *used, json_t *wanted)
{
    json_t *amount;
    const char *resource;
    json_object_foreach (wanted, resource, amount)
        if (quantity_bytes(map_get(&node->status.allocatable, resource)) <
            demand_get(used, resource) + json_integer_value(amount))
            return FALSE;
    return TRUE;
}

gboolean leader_check_storage(const Leader *leader, const Instance *replaced,
                              const InstanceClassSpec *class_spec, GError **error)
{
    g_autoptr(json_t) wanted = demand_of_disks(class_spec), sums = sum_disks(leader, replaced);
    for (GList *each = informer_all(leader->nodes); each; each = each->next) {
        const Node *node = each->data;
        if (!node_is_unresponsive(node) && !node->spec.unschedulable &&
            fits(node, json_object_get(sums, object_name(&node->object)), wanted))
            return TRUE;
    }
    return fail(error, ERROR_CONFLICT,
                "no schedulable host has enough storage for its new disks; make them "
                "smaller, or add storage");
}
