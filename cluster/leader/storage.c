/* Checks whether the disks of an instance's replacement would fit on any host. */
#include "api/quantity.h"
#include "base/error.h"
#include "cluster/leader/leader.h"
#include "cluster/objects/demand.h"
#include "cluster/objects/instance.h"

/* Returns the storage demand on each host, by host name, excluding the disks of `replaced`. */
static json_t *sum_disks(const Leader *leader, const json_t *replaced)
{
    json_t *sums = json_object(), *instance, *amount;
    const char *key, *resource;
    json_object_foreach (informer_all(leader->instances), key, instance) {
        json_t *snapshot = json_at(instance, "status.classSnapshot");
        if (!snapshot || !cluster_instance_host(instance) ||
            json_same_at(instance, replaced, "metadata.uid"))
            continue;
        if (!json_object_get(sums, cluster_instance_host(instance)))
            json_object_set_new(sums, cluster_instance_host(instance), json_object());
        g_autoptr(json_t) disks = demand_of_disks(snapshot);
        json_object_foreach (disks, resource, amount)
            demand_add(json_object_get(sums, cluster_instance_host(instance)), resource,
                       json_integer_value(amount));
    }
    return sums;
}

static gboolean fits(const json_t *node, const json_t *used, json_t *wanted)
{
    json_t *allocatable = json_at(node, "status.allocatable"), *amount;
    const char *resource;
    json_object_foreach (wanted, resource, amount)
        if (quantity_bytes(json_string_value(json_object_get(allocatable, resource))) <
            demand_get(used, resource) + json_integer_value(amount))
            return FALSE;
    return TRUE;
}

gboolean leader_check_storage(const Leader *leader, const json_t *replaced,
                              const json_t *class_spec, GError **error)
{
    g_autoptr(json_t) wanted = demand_of_disks(class_spec), sums = sum_disks(leader, replaced);
    const char *name;
    json_t *node;
    json_object_foreach (informer_all(leader->nodes), name, node)
        if (!node_is_unresponsive(node) && !json_is_true(json_at(node, "spec.unschedulable")) &&
            fits(node, json_object_get(sums, name), wanted))
            return TRUE;
    return fail(error, ERROR_CONFLICT,
                "no schedulable host has enough storage for its new disks; make them "
                "smaller, or add storage");
}
