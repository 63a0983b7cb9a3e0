/* Decides whether the host accepts an instance that the scheduler has assigned to it. */
#include "api/status.h"
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

static gboolean can_preempt(const NodeController *controller, const InstanceClass *class)
{
    const char *name = class->spec.virtual_machine.priority_class_name;
    const PriorityClass *priority =
        OR_EMPTY(as_priority_class(informer_get(controller->local[KIND_PRIORITY_CLASS], name)));
    for (GList *each = informer_all(controller->local[KIND_VM]); each; each = each->next) {
        const Vm *vm = each->data;
        if (typed_is_set(&vm->status.allocated) && vm->status.priority < priority->value)
            return priority->preemption_policy != PREEMPTION_POLICY_NEVER;
    }
    return FALSE;
}

static gboolean check_capacity(const NodeController *controller, const Instance *instance,
                               GError **error)
{
    const InstanceClass *class = as_instance_class(
        informer_get(controller->local[KIND_INSTANCE_CLASS], instance->spec.instance_class_name));
    if (!class || !object_is_observed(class) || !class->status.has_available_instances)
        return fail(error, ERROR_TOO_MANY, "the agent has not reconciled its class yet");
    if (!condition_is_true(class, "Ready") || object_is_deleting(class))
        return fail(error, ERROR_INVALID, "%s", class->status.summary.message);
    const InstanceShortage *shortage = &class->status.lack;
    if ((!typed_is_set(shortage) || shortage->of_room) && can_preempt(controller, class))
        return TRUE;
    if (typed_is_set(shortage))
        return fail(error, ERROR_INVALID, "%s", shortage->message);
    return node_has_gpus_for(controller, &class->spec) ||
           fail(error, ERROR_INVALID, "its free GPUs are reserved for other instances");
}

static gboolean check_name(const NodeController *controller, KindId kind, const Instance *instance,
                           const char *suffix, GError **error)
{
    g_autofree char *name = g_strconcat(object_name(instance), suffix, NULL);
    g_autoptr(Object) wanted = object_new(kind, object_namespace(instance), name);
    g_autofree char *label = object_label(wanted);
    return !node_find_local(controller, wanted) ||
           fail(error, ERROR_INVALID, "the host has %s already", label);
}

const Instance *node_admit(NodeController *controller, const Instance *instance, GError **error)
{
    g_autoptr(Instance) normalized = as_instance(cluster_object_normalize(instance, error));
    if (!normalized || !check_name(controller, KIND_INSTANCE, instance, "", error) ||
        !check_name(controller, KIND_VM, instance, "", error) ||
        !check_name(controller, KIND_DISK, instance, "-boot", error) ||
        !node_copy_references(controller, instance, TRUE, error) ||
        !check_capacity(controller, instance, error) ||
        !node_copy_references(controller, instance, FALSE, error))
        return NULL;
    g_autoptr(Instance) staged = copy_build_staged(normalized);
    return as_instance(informer_create(controller->local[KIND_INSTANCE], staged, error));
}
