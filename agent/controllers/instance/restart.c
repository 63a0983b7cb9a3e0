/* Restarts an instance when its group requests that through an annotation. */
#include "agent/controllers/instance/update.h"
#include "agent/runtime/admission.h"
#include "model/membership.h"
#include "vm/power.h"

static gboolean is_meant_to_run(const Vm *vm)
{
    return vm_is_provisioned(vm) && vm->status.phase != PHASE_STOPPED &&
           vm->status.hold.state != POWER_OVERRIDE_STOPPED;
}

void instance_sync_restart_request(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    if (!membership_restart_is_pending(ctx->instance))
        return;
    typed_set(&status->restart,
              &(InstanceRestart){ .order = object_annotation(ctx->object, RESTART_ANNOTATION) });
    if (!is_meant_to_run(instance_find_machine(ctx)))
        return;

    const char *name = object_name(ctx->object);
    g_autoptr(Operation) operation =
        as_operation(object_new(KIND_VM_OPERATION, object_namespace(ctx->object), ""));
    g_autoptr(Problems) problems = problems_new();
    text_take(&operation->metadata.generate_name, g_strconcat(name, "-restart-", NULL));
    operation->spec.type = OPERATION_TYPE_RESTART;
    text_set(&operation->spec.virtual_machine_name, name);
    object_set_owner(operation, ctx->object);
    if (!admit_create(ctx->runtime, operation, problems, NULL))
        return;
    store_put(ctx->runtime->store, operation);
    text_set(&status->restart.operation, object_name(operation));
    status->updating = TRUE;
}

gboolean instance_is_restarting(const ReconcileContext *ctx)
{
    const char *name = ctx->instance->status.restart.operation;
    const Operation *operation =
        name ? as_operation(reconcile_find(ctx, KIND_VM_OPERATION, name)) : NULL;
    return operation && !operation->status.finished_at;
}
