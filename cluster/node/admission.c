/* Decides whether the host accepts an instance that the scheduler has assigned to it. */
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

static gboolean check_capacity(const NodeController *controller, const json_t *instance,
                               GError **error)
{
    json_t *class = informer_get(controller->local[KIND_INSTANCE_CLASS],
                                 json_text_at(instance, "spec.instanceClassName"));
    json_t *status = json_at(class, "status"), *shortage = json_at(status, "lack");
    if (!object_is_observed(class) || !json_at(status, "availableInstances"))
        return fail(error, ERROR_TOO_MANY, "the agent has not reconciled its class yet");
    if (!condition_is_true(status, "Ready") || object_is_deleting(class))
        return fail(error, ERROR_INVALID, "%s", json_text_at(status, "summary.message"));
    if ((!shortage || json_is_true(json_at(shortage, "ofRoom"))) && can_preempt(controller, class))
        return TRUE;
    if (shortage)
        return fail(error, ERROR_INVALID, "%s", json_text_at(shortage, "message"));
    return node_has_gpus_for(controller, json_at(class, "spec")) ||
           fail(error, ERROR_INVALID, "its free GPUs are reserved for other instances");
}

static gboolean check_name(const NodeController *controller, KindId kind, const json_t *instance,
                           const char *suffix, GError **error)
{
    g_autofree char *name = g_strconcat(object_name(instance), suffix, NULL);
    g_autoptr(json_t) wanted = object_new(kind, object_namespace(instance), name);
    g_autofree char *label = object_label(wanted);
    return !node_find_local(controller, wanted) ||
           fail(error, ERROR_INVALID, "the host has %s already", label);
}

json_t *node_admit(NodeController *controller, const json_t *instance, GError **error)
{
    g_autoptr(json_t) normalized = cluster_object_normalize(instance, error);
    if (!normalized || !check_name(controller, KIND_INSTANCE, instance, "", error) ||
        !check_name(controller, KIND_VM, instance, "", error) ||
        !check_name(controller, KIND_DISK, instance, "-boot", error) ||
        !node_copy_references(controller, instance, TRUE, error) ||
        !check_capacity(controller, instance, error) ||
        !node_copy_references(controller, instance, FALSE, error))
        return NULL;
    g_autoptr(json_t) staged = copy_build_staged(normalized);
    return informer_create(controller->local[KIND_INSTANCE], staged, error);
}
