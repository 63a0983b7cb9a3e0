#include "agent/controllers/vm/operation.h"

#include "agent/controllers/vm/reconcilers.h"
#include "agent/runtime/lock.h"
#include "agent/runtime/reconcile.h"
#include "base/clock.h"

#define MACHINE_NAME "spec.virtualMachineName"

static char *operations_target(const char *machine_uid)
{
    return g_strconcat("operations/", machine_uid, NULL);
}

PowerOverride operation_power_override(const char *type)
{
    return g_str_equal(type, "Stop") ? OVERRIDE_STOPPED : OVERRIDE_STARTED;
}

json_t *operation_find_newest(const Agent *agent, const json_t *vm)
{
    g_autofree char *target = operations_target(object_uid(vm));
    g_autoptr(GPtrArray) keys = relations_sources(agent->relations, target, LINK_FOLLOWS);
    json_t *newest = NULL;
    for (guint i = 0; i < keys->len; i++) {
        json_t *each = store_get(agent->store, keys->pdata[i]);
        if (json_integer_at(each, "status.sequence") > json_integer_at(newest, "status.sequence"))
            newest = each;
    }
    return newest;
}

static gboolean is_unfinished(const json_t *status)
{
    return json_text_is(status, "phase", "InProgress") || json_text_is(status, "phase", "Pending");
}

gboolean operation_link_machine(const json_t *operation, Links *links)
{
    if (json_at(operation, "status.finishedAt"))
        return FALSE;
    links_add(links, LINK_FOLLOWS,
              object_key_for(KIND_VM, object_namespace(operation),
                             json_text_at(operation, MACHINE_NAME)));
    return TRUE;
}

static void link_operation(const json_t *operation, Links *links)
{
    if (operation_link_machine(operation, links) &&
        json_text_is(operation, "status.phase", "InProgress"))
        links_add(links, LINK_FOLLOWS,
                  operations_target(json_text_at(operation, "status.virtualMachineUID")));
}

gboolean operation_check_machine(ReconcileContext *ctx, const json_t *vm)
{
    const char *name = json_text_at(ctx->object, MACHINE_NAME);
    const char *uid = json_text_at(ctx->status, "virtualMachineUID");
    if (vm && !object_is_deleting(vm) && (!uid || g_str_equal(uid, object_uid(vm))))
        return TRUE;
    status_report(ctx->status, "Failed", "VirtualMachineNotFound",
                  "See the names with: dvpnode get vm", "virtualmachine/%s %s", name,
                  vm || uid ? "has been deleted" : "does not exist");
    return FALSE;
}

static gboolean check_allowed(ReconcileContext *ctx, const json_t *vm)
{
    const char *type = json_text_at(ctx->object, "spec.type");
    const char *policy = json_text_at(vm, "spec.runPolicy");
    g_autofree char *key = object_key(vm);
    if (lock_find_holder(ctx->agent, key))
        status_report(ctx->status, "Failed", "VirtualMachineMigrating",
                      "Wait for the migration, or run dvpnode migrate --cancel on the source.",
                      "virtualmachine/%s is being migrated", object_name(vm));
    else if (!power_allows(run_policy_parse(policy), operation_power_override(type)))
        status_report(ctx->status, "Failed", "NotApplicableForRunPolicy",
                      "Set runPolicy to Manual or AlwaysOnUnlessStoppedManually first.",
                      "the run policy of virtualmachine/%s is %s, which forbids a %s",
                      object_name(vm), policy, type);
    else if (object_is_paused(vm))
        status_report(ctx->status, "Failed", "VirtualMachinePaused",
                      "Remove its annotation " PAUSED_ANNOTATION " first.",
                      "virtualmachine/%s is paused, so the agent changes nothing", object_name(vm));
    return !json_text_is(ctx->status, "phase", "Failed");
}

static void submit_to_machine(ReconcileContext *ctx, const json_t *vm)
{
    g_autofree char *key = object_key(vm);
    json_put(ctx->status, "sequence", json_integer(object_version(ctx->object)));
    json_put_text(ctx->status, "virtualMachineUID", object_uid(vm));
    work_queue_add(ctx->agent->queue, key);
}

static void report_progress(ReconcileContext *ctx, const json_t *vm)
{
    json_t *accepted = json_at(vm, "status.operation");
    gint64 sequence = json_integer_at(ctx->status, "sequence");
    const char *type = json_text_at(ctx->object, "spec.type");
    const char *phase =
        json_integer_at(accepted, "sequence") == sequence ? json_text_at(accepted, "phase") : "";

    if (json_integer_at(accepted, "sequence") > sequence)
        status_report(ctx->status, "Superseded", "Superseded", NULL,
                      "the operation %s came after it", json_text_at(accepted, "name"));
    else if (g_str_equal(phase, "Completed"))
        status_report(ctx->status, phase, "OperationCompleted", NULL, "virtualmachine/%s %s",
                      object_name(vm),
                      operation_power_override(type) == OVERRIDE_STOPPED ? "is off" : "runs");
    else if (!*phase)
        status_report(ctx->status, "InProgress", "Accepted", NULL,
                      "virtualmachine/%s has not begun the operation yet", object_name(vm));
    else
        status_report(ctx->status, phase,
                      g_str_equal(phase, "Failed") ? "OperationFailed" : "OperationInProgress",
                      json_text_at(vm, "status.summary.tip"), "virtualmachine/%s: %s",
                      object_name(vm), json_text_at(vm, "status.summary.message"));
}

void operation_reconcile(ReconcileContext *ctx, void (*advance)(ReconcileContext *ctx, json_t *vm))
{
    if (json_at(ctx->status, "finishedAt"))
        return;

    json_t *vm = reconcile_find(ctx, KIND_VM, json_text_at(ctx->object, MACHINE_NAME));
    gboolean is_new = !json_at(ctx->status, "virtualMachineUID");
    if (is_new && object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
        return;
    }
    advance(ctx, vm);

    g_autofree char *now = clock_format(clock_now_s());
    if (!is_unfinished(ctx->status))
        json_put_text(ctx->status, "finishedAt", now);
    condition_set_from_summary(ctx->status, "Completed",
                               json_text_is(ctx->status, "phase", "Completed"));
}

static void advance_power_operation(ReconcileContext *ctx, json_t *vm)
{
    gboolean is_new = !json_at(ctx->status, "virtualMachineUID");
    if (!operation_check_machine(ctx, vm) || (is_new && !check_allowed(ctx, vm)))
        return;
    if (is_new)
        submit_to_machine(ctx, vm);
    report_progress(ctx, vm);
}

static void reconcile_operation(ReconcileContext *ctx)
{
    operation_reconcile(ctx, advance_power_operation);
}

const Reconciler operation_reconciler = { .link = link_operation,
                                          .reconcile = reconcile_operation };
