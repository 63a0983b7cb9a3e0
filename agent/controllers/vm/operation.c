#include "agent/controllers/vm/operation.h"

#include "agent/controllers/vm/reconcilers.h"
#include "agent/runtime/lock.h"
#include "agent/runtime/reconcile.h"
#include "base/clock.h"

static char *operations_target(const char *machine_uid)
{
    return g_strconcat("operations/", machine_uid, NULL);
}

PowerOverride operation_power_override(OperationType type)
{
    return type == OPERATION_TYPE_STOP ? POWER_OVERRIDE_STOPPED : POWER_OVERRIDE_STARTED;
}

const Operation *operation_find_newest(const Runtime *runtime, const Vm *vm)
{
    g_autofree char *target = operations_target(object_uid(vm));
    g_autoptr(GPtrArray) keys = relations_sources(runtime->relations, target, LINK_FOLLOWS);
    const Operation *newest = NULL;
    for (guint i = 0; i < keys->len; i++) {
        const Operation *each = as_operation(store_get(runtime->store, keys->pdata[i]));
        if (each->status.sequence > OR_EMPTY(newest)->status.sequence)
            newest = each;
    }
    return newest;
}

gboolean operation_link_machine(const Operation *operation, Links *links)
{
    if (operation->status.finished_at)
        return FALSE;
    links_follow_references(links, operation);
    return TRUE;
}

static void link_operation(const Operation *operation, Links *links)
{
    if (operation_link_machine(operation, links) && operation->status.phase == PHASE_IN_PROGRESS)
        links_add(links, LINK_FOLLOWS, operations_target(operation->status.virtual_machine_uid));
}

gboolean operation_check_machine(ReconcileContext *ctx, const Vm *vm)
{
    const char *name = ctx->operation->spec.virtual_machine_name;
    const char *uid = ctx->operation->status.virtual_machine_uid;
    if (vm && !object_is_deleting(vm) && (!uid || g_str_equal(uid, object_uid(vm))))
        return TRUE;
    status_report(ctx->operation, REASON_VIRTUAL_MACHINE_NOT_FOUND,
                  "See the names with: dvpnode get vm", "virtualmachine/%s %s", name,
                  vm || uid ? "has been deleted" : "does not exist");
    return FALSE;
}

static gboolean check_allowed(ReconcileContext *ctx, const Vm *vm)
{
    OperationType type = ctx->operation->spec.type;
    RunPolicy policy = vm->spec.run_policy;
    g_autofree char *key = object_key(vm);
    if (lock_find_holder(ctx->runtime, key))
        status_report(ctx->operation, REASON_VIRTUAL_MACHINE_MIGRATING,
                      "Wait for the migration, or run dvpnode migrate --cancel on the source.",
                      "virtualmachine/%s is being migrated", object_name(vm));
    else if (!power_allows(policy, operation_power_override(type)))
        status_report(ctx->operation, REASON_NOT_APPLICABLE_FOR_RUN_POLICY,
                      "Set runPolicy to Manual or AlwaysOnUnlessStoppedManually first.",
                      "the run policy of virtualmachine/%s is %s, which forbids a %s",
                      object_name(vm), run_policy_name(policy), operation_type_name(type));
    else if (object_is_paused(vm))
        status_report(ctx->operation, REASON_VIRTUAL_MACHINE_PAUSED,
                      "Remove its annotation " PAUSED_ANNOTATION " first.",
                      "virtualmachine/%s is paused, so the agent changes nothing", object_name(vm));
    return ctx->operation->status.phase != PHASE_FAILED;
}

static void submit_to_machine(ReconcileContext *ctx, const Vm *vm)
{
    g_autofree char *key = object_key(vm);
    ctx->operation->status.sequence = object_version(ctx->object);
    text_set(&ctx->operation->status.virtual_machine_uid, object_uid(vm));
    work_queue_add(ctx->runtime->queue, key);
}

static void report_progress(Operation *operation, const Vm *vm)
{
    const AcceptedOperation *accepted = &vm->status.operation;
    if (accepted->sequence > operation->status.sequence) {
        status_report(operation, REASON_SUPERSEDED, NULL, "the operation %s came after it",
                      accepted->name);
    } else if (accepted->sequence < operation->status.sequence || !accepted->phase) {
        status_report(operation, REASON_ACCEPTED, NULL,
                      "virtualmachine/%s has not begun the operation yet", object_name(vm));
        operation->status.phase = PHASE_IN_PROGRESS;
    } else if (accepted->phase == PHASE_COMPLETED) {
        status_report(operation, REASON_OPERATION_COMPLETED, NULL, "virtualmachine/%s %s",
                      object_name(vm),
                      operation->spec.type == OPERATION_TYPE_STOP ? "is off" : "runs");
    } else {
        status_report(operation,
                      accepted->phase == PHASE_FAILED ? REASON_OPERATION_FAILED
                                                      : REASON_OPERATION_IN_PROGRESS,
                      vm->status.summary.tip, "virtualmachine/%s: %s", object_name(vm),
                      vm->status.summary.message);
    }
}

void operation_reconcile(ReconcileContext *ctx,
                         void (*advance)(ReconcileContext *ctx, const Vm *vm))
{
    if (ctx->operation->status.finished_at)
        return;

    const Vm *vm = as_vm(reconcile_find(ctx, KIND_VM, ctx->operation->spec.virtual_machine_name));
    gboolean is_new = !ctx->operation->status.virtual_machine_uid;
    if (is_new && object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
        return;
    }
    advance(ctx, vm);

    Phase phase = ctx->operation->status.phase;
    if (phase != PHASE_IN_PROGRESS && phase != PHASE_PENDING)
        text_take(&ctx->operation->status.finished_at, clock_format(clock_now_s()));
    condition_set_from_summary(ctx->operation, "Completed", phase == PHASE_COMPLETED);
}

static void advance_power_operation(ReconcileContext *ctx, const Vm *vm)
{
    gboolean is_new = !ctx->operation->status.virtual_machine_uid;
    if (!operation_check_machine(ctx, vm) || (is_new && !check_allowed(ctx, vm)))
        return;
    if (is_new)
        submit_to_machine(ctx, vm);
    report_progress(ctx->operation, vm);
}

static void reconcile_operation(ReconcileContext *ctx)
{
    operation_reconcile(ctx, advance_power_operation);
}

const Reconciler operation_reconciler = { .link = link_operation,
                                          .reconcile = reconcile_operation };
