/* The restart that a group orders by an annotation. */
#include "agent/controllers/instance/update.h"
#include "agent/runtime/admission.h"
#include "model/membership.h"

static gboolean is_meant_to_run(const json_t *vm)
{
    return json_at(vm, "status.macAddress") && !json_text_is(vm, "status.phase", "Stopped") &&
           !json_text_is(vm, "status.hold.state", "Stopped");
}

void instance_follow_restart_order(Pass *pass)
{
    if (!membership_owes_restart(pass->object, pass->status))
        return;
    json_put(pass->status, "restart",
             json_pack("{s:s}", "order", object_annotation(pass->object, RESTART_ANNOTATION)));
    if (!is_meant_to_run(instance_find_machine(pass)))
        return;

    const char *name = object_name(pass->object);
    g_autoptr(json_t) operation = object_new(KIND_VM_OPERATION, object_namespace(pass->object), "");
    g_autoptr(Problems) problems = problems_new();
    json_put(operation, "metadata.generateName", json_sprintf("%s-restart-", name));
    json_put(operation, "spec",
             json_pack("{s:s, s:s}", "type", "Restart", "virtualMachineName", name));
    object_set_owner(operation, pass->object);
    if (!admit_create(pass->agent, operation, problems, NULL))
        return;
    store_put(pass->agent->store, operation);
    json_put_text(pass->status, "restart.operation", object_name(operation));
    json_put(pass->status, "updating", json_true());
}

gboolean instance_is_restarting(const Pass *pass)
{
    const char *name = json_text_at(pass->status, "restart.operation");
    json_t *operation = name ? pass_find(pass, KIND_VM_OPERATION, name) : NULL;
    return operation && !json_at(operation, "status.finishedAt");
}
