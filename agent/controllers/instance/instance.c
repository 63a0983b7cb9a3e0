/* The DVPInstance reconciler, which maintains the children and summarizes their state. */
#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/dry_run.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/network/address.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"
#include "model/class_spec.h"
#include "model/membership.h"
#include "model/sizing.h"
#include "model/userdata.h"

static void link_instance(const json_t *instance, Links *links)
{
    json_t *status = json_at(instance, "status");
    json_t *snapshot = json_at(status, "classSnapshot");
    links_add(links, snapshot ? LINK_HOLDS : LINK_FOLLOWS,
              object_key_for(KIND_INSTANCE_CLASS, NULL, instance_class_name(instance)));
    links_add(links,
              json_at(status, "updating") && !membership_owner(instance) ? LINK_HOLDS
                                                                         : LINK_FOLLOWS,
              instance_rollout_lock_target(instance));
    if (snapshot)
        children_link(instance, snapshot, links);
    instance_link_disk_lock(instance, links);
    instance_link_user_data(instance, links);

    size_t i;
    json_t *name;
    json_array_foreach (json_at(status, "disks"), i, name)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_DISK, object_namespace(instance), json_string_value(name)));
}

static void copy_condition(ReconcileContext *ctx, const json_t *vm, const char *type)
{
    json_t *condition = condition_find(json_at(vm, "status"), type);
    if (condition)
        condition_set(ctx->status, type, json_text_is(condition, "status", "True"),
                      json_text_at(condition, "reason"), json_text_at(condition, "message"));
    else
        condition_remove(ctx->status, type);
}

static void report_gpus(ReconcileContext *ctx, const json_t *vm)
{
    json_put(ctx->status, "gpus", json_deep_copy(json_at(vm, "status.gpus")));
    json_ensure_array(ctx->status, "gpus");
    json_put(ctx->status, "nvSwitches", json_deep_copy(json_at(vm, "status.nvSwitches")));
    copy_condition(ctx, vm, "GPUsReady");
    copy_condition(ctx, vm, "NVSwitchesAttached");
    copy_condition(ctx, vm, "NUMAAligned");
}

static void report_addresses(ReconcileContext *ctx, const json_t *vm)
{
    const char *address = json_text_at(vm, "status.ipAddress");
    json_put_text(ctx->status, "ipAddress", address);
    json_put(ctx->status, "addresses",
             address ? json_pack("[{s:s, s:s}, {s:s, s:s}, {s:s, s:s}]", "type", "InternalIP",
                                 "address", address, "type", "ExternalIP", "address", address,
                                 "type", "Hostname", "address", object_name(vm))
                     : json_array());
}

static void report_machine(ReconcileContext *ctx, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    instance_end_update(ctx, vm);
    json_put_text(ctx->status, "phase", json_text_at(status, "phase"));
    json_put(ctx->status, "summary", json_deep_copy(json_at(status, "summary")));
    json_t *up_to_date = condition_find(ctx->status, "UpToDate");
    const char *detail = json_text_at(up_to_date, "message");
    gboolean is_outdated = json_text_is(up_to_date, "status", "False");
    if (json_text_is(up_to_date, "reason", DISK_LARGER_THAN_CLASS))
        json_put(ctx->status, "summary.message",
                 json_sprintf("%s; %s", json_text_at(status, "summary.message"), detail));
    else if (is_outdated && condition_is_true(status, "Ready") &&
             json_text_is(status, "phase", "Running") && !json_at(status, "run.lostFile"))
        status_report(ctx->status, "Running", "Outdated",
                      json_text_is(up_to_date, "reason", USER_DATA_NOT_APPLIED)
                          ? USER_DATA_NOT_APPLIED_TIP
                          : NULL,
                      "running; %s", detail);
}

static void report_conditions(ReconcileContext *ctx, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    gboolean ready =
        condition_is_true(status, "Ready") && !json_text_is(ctx->status, "phase", "Terminating");
    condition_set_from_summary(ctx->status, "Running", condition_is_true(status, "Running"));
    /* The node stays Ready while a change is blocked, because the change may wait for days. */
    gboolean change_waits = condition_is_true(status, "BlockDevicesReady") &&
                            (json_text_is(status, "summary.state", "ChangeWaits") ||
                             json_text_is(status, "summary.state", "RestartWaits"));
    if (ready && json_at(ctx->status, "updating") && !change_waits)
        condition_set(ctx->status, "Ready", FALSE, "Updating", "a change is being applied");
    else
        condition_set_from_summary(ctx->status, "Ready", ready);
    if (json_at(status, "macAddress"))
        json_put(ctx->status, "hasRun", json_true());
    if (ready)
        json_put(ctx->status, "hasBeenReady", json_true());
    copy_condition(ctx, vm, "HardwareAccelerated");
    copy_condition(ctx, vm, "CoreFractionAutoscaling");
    report_addresses(ctx, vm);
    report_gpus(ctx, vm);
}

static void reconcile_instance(ReconcileContext *ctx)
{
    g_autofree char *provider_id = g_strconcat("dvp://", object_name(ctx->object), NULL);
    json_put_text(ctx->status, "providerID", provider_id);

    json_put(ctx->status, "awaitsDiskTurn", NULL);
    gboolean children_applied = object_is_paused(ctx->object) || instance_update(ctx);
    json_t *vm = instance_find_machine(ctx);
    if (children_applied && vm)
        report_machine(ctx, vm);
    else if (children_applied)
        reconcile_report_paused(ctx);
    else if (vm && !json_at(ctx->status, "discarding"))
        json_put_text(ctx->status, "phase", json_text_at(vm, "status.phase"));
    report_conditions(ctx, vm);
    instance_release_disk_lock(ctx);
}

char *instance_class_blocker(const Agent *agent, const json_t *class)
{
    char *blocker = class_spec_blocker(class);
    return blocker ? blocker
                   : sizing_mismatch(class, store_find(agent->store, KIND_VM_CLASS, NULL,
                                                       sizing_class_name(class)));
}

static void admit_instance(const Agent *agent, const json_t *before, const json_t *after,
                           Problems *problems)
{
    if (!before)
        hypervisor_warn_of_emulation(agent->hypervisor, problems);
    address_admit_name(agent, before, after, problems);
    if (json_same_at(before, after, "spec.instanceClassName"))
        return;
    json_t *class = store_find(agent->store, KIND_INSTANCE_CLASS, NULL, instance_class_name(after));
    if (!class)
        return;

    g_autofree char *blocker = instance_class_blocker(agent, class);
    if (blocker)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec.instanceClassName",
                     "the class %s cannot be used: %s", instance_class_name(after), blocker);
    instance_check_class_switch(agent, before, after, class, "spec.instanceClassName", problems);
}

static gboolean clean_up_instance(ReconcileContext *ctx)
{
    json_put(ctx->status, "disks", NULL);
    json_put(ctx->status, "updating", NULL);
    json_put(ctx->status, "allocated", NULL);
    json_put(ctx->status, "diskTurn", NULL);
    json_put(ctx->status, "awaitsDiskTurn", NULL);
    instance_release_disk_lock(ctx);
    json_t *child = dependents_delete(ctx->agent, ctx->object);
    if (!child)
        return TRUE;
    deletion_report_dependent(ctx->status, child);
    report_conditions(ctx, instance_find_machine(ctx));
    return FALSE;
}

const Reconciler instance_reconciler = {
    .link = link_instance,
    .admit = admit_instance,
    .dry_run_effects = instance_dry_run_effects,
    .reconcile = reconcile_instance,
    .clean_up = clean_up_instance,
};
