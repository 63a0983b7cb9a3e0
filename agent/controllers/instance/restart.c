/* Restarts an instance when its group requests that through an annotation. */
#include "agent/controllers/instance/update.h"
#include "agent/runtime/admission.h"
#include "model/membership.h"

static gboolean is_meant_to_run(const json_t *vm)
{
    return json_at(vm, "status.macAddress") && !json_text_is(vm, "status.phase", "Stopped") &&
           !json_text_is(vm, "status.hold.state", "Stopped");
}

void instance_sync_restart_request(ReconcileContext *ctx)
{
    if (!membership_restart_is_pending(ctx->object, ctx->status))
        return;
    json_put(ctx->status, "restart",
             json_pack("{s:s}", "order", object_annotation(ctx->object, RESTART_ANNOTATION)));
    if (!is_meant_to_run(instance_find_machine(ctx)))
        return;

    const char *name = object_name(ctx->object);
    g_autoptr(json_t) operation = object_new(KIND_VM_OPERATION, object_namespace(ctx->object), "");
    g_autoptr(Problems) problems = problems_new();
    json_put(operation, "metadata.generateName", json_sprintf("%s-restart-", name));
    json_put(operation, "spec",
             json_pack("{s:s, s:s}", "type", "Restart", "virtualMachineName", name));
    object_set_owner(operation, ctx->object);
    if (!admit_create(ctx->agent, operation, problems, NULL))
        return;
    store_put(ctx->agent->store, operation);
    json_put_text(ctx->status, "restart.operation", object_name(operation));
    json_put(ctx->status, "updating", json_true());
}

gboolean instance_is_restarting(const ReconcileContext *ctx)
{
    const char *name = json_text_at(ctx->status, "restart.operation");
    json_t *operation = name ? reconcile_find(ctx, KIND_VM_OPERATION, name) : NULL;
    return operation && !json_at(operation, "status.finishedAt");
}
