/* Whether the host takes an instance that the scheduler has given it. */
#include "api/status.h"
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

static gboolean can_preempt(const NodeController *controller, const json_t *class)
{
    json_t *priority = informer_get(controller->local[KIND_PRIORITY_CLASS],
                                    json_text_at(class, "spec.virtualMachine.priorityClassName"));
    const char *key;
    json_t *vm;
    json_object_foreach (informer_all(controller->local[KIND_VM]), key, vm)
        if (json_at(vm, "status.allocated") &&
            json_integer_at(vm, "status.priority") < json_integer_at(priority, "value"))
            return !json_text_is(priority, "preemptionPolicy", "Never");
    return FALSE;
}

static gboolean check_room(const NodeController *controller, const json_t *record, GError **error)
{
    json_t *class = informer_get(controller->local[KIND_INSTANCE_CLASS],
                                 json_text_at(record, "spec.instanceClassName"));
    json_t *status = json_at(class, "status"), *lack = json_at(status, "lack");
    if (!object_is_observed(class) || !json_at(status, "availableInstances"))
        return fail(error, ERROR_TOO_MANY, "the agent has yet to look at its class");
    if (!condition_is_true(status, "Ready") || object_is_deleting(class))
        return fail(error, ERROR_INVALID, "%s", json_text_at(status, "summary.message"));
    if ((!lack || json_is_true(json_at(lack, "ofRoom"))) && can_preempt(controller, class))
        return TRUE;
    if (lack)
        return fail(error, ERROR_INVALID, "%s", json_text_at(lack, "message"));
    return node_has_gpus_for(controller, json_at(class, "spec")) ||
           fail(error, ERROR_INVALID, "its free GPUs are promised to other instances");
}

static gboolean check_name(const NodeController *controller, KindId kind, const json_t *record,
                           const char *suffix, GError **error)
{
    g_autofree char *name = g_strconcat(object_name(record), suffix, NULL);
    g_autoptr(json_t) wanted = object_new(kind, object_namespace(record), name);
    g_autofree char *label = object_label(wanted);
    return !node_find_local(controller, wanted) ||
           fail(error, ERROR_INVALID, "the host has %s already", label);
}

json_t *node_admit(NodeController *controller, const json_t *record, GError **error)
{
    g_autoptr(json_t) normal = cluster_object_normalize(record, error);
    if (!normal || !check_name(controller, KIND_INSTANCE, record, "", error) ||
        !check_name(controller, KIND_VM, record, "", error) ||
        !check_name(controller, KIND_DISK, record, "-boot", error) ||
        !node_copy_references(controller, record, TRUE, error) ||
        !check_room(controller, record, error) ||
        !node_copy_references(controller, record, FALSE, error))
        return NULL;
    g_autoptr(json_t) staged = copy_make_staged(normal);
    return informer_create(controller->local[KIND_INSTANCE], staged, error);
}
