/* DVPInstance: a snapshot of a class, the objects made from it, and a digest of their state. */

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
              instance_rollout_target(instance));
    if (snapshot)
        parts_link(instance, snapshot, links);
    instance_link_disk_turn(instance, links);
    instance_link_user_data(instance, links);

    size_t i;
    json_t *name;
    json_array_foreach (json_at(status, "disks"), i, name)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_DISK, object_namespace(instance), json_string_value(name)));
}

static void copy_condition(Pass *pass, const json_t *vm, const char *type)
{
    json_t *condition = condition_find(json_at(vm, "status"), type);
    if (condition)
        condition_set(pass->status, type, json_text_is(condition, "status", "True"),
                      json_text_at(condition, "reason"), json_text_at(condition, "message"));
    else
        condition_remove(pass->status, type);
}

static void report_gpus(Pass *pass, const json_t *vm)
{
    json_put(pass->status, "gpus", json_deep_copy(json_at(vm, "status.gpus")));
    json_ensure_array(pass->status, "gpus");
    json_put(pass->status, "nvSwitches", json_deep_copy(json_at(vm, "status.nvSwitches")));
    copy_condition(pass, vm, "GPUsReady");
    copy_condition(pass, vm, "NVSwitchesAttached");
    copy_condition(pass, vm, "NUMAAligned");
}

static void report_addresses(Pass *pass, const json_t *vm)
{
    const char *address = json_text_at(vm, "status.ipAddress");
    json_put_text(pass->status, "ipAddress", address);
    json_put(pass->status, "addresses",
             address ? json_pack("[{s:s, s:s}, {s:s, s:s}, {s:s, s:s}]", "type", "InternalIP",
                                 "address", address, "type", "ExternalIP", "address", address,
                                 "type", "Hostname", "address", object_name(vm))
                     : json_array());
}

static void report_machine(Pass *pass, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    instance_end_update(pass, vm);
    json_put_text(pass->status, "phase", json_text_at(status, "phase"));
    json_put(pass->status, "summary", json_deep_copy(json_at(status, "summary")));
    json_t *current = condition_find(pass->status, "UpToDate");
    const char *remark = json_text_at(current, "message");
    gboolean is_outdated = json_text_is(current, "status", "False");
    if (json_text_is(current, "reason", DISK_LARGER_THAN_CLASS))
        json_put(pass->status, "summary.message",
                 json_sprintf("%s; %s", json_text_at(status, "summary.message"), remark));
    else if (is_outdated && condition_holds(status, "Ready") &&
             json_text_is(status, "phase", "Running") && !json_at(status, "run.lostFile"))
        status_report(pass->status, "Running", "Outdated",
                      json_text_is(current, "reason", USER_DATA_NOT_APPLIED)
                          ? USER_DATA_NOT_APPLIED_TIP
                          : NULL,
                      "running; %s", remark);
}

static void report_conditions(Pass *pass, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    gboolean ready =
        condition_holds(status, "Ready") && !json_text_is(pass->status, "phase", "Terminating");
    condition_set_from_summary(pass->status, "Running", condition_holds(status, "Running"));
    /* A node is not taken out of service for a change that may wait for days. */
    gboolean change_waits = condition_holds(status, "BlockDevicesReady") &&
                            (json_text_is(status, "summary.state", "ChangeWaits") ||
                             json_text_is(status, "summary.state", "RestartWaits"));
    if (ready && json_at(pass->status, "updating") && !change_waits)
        condition_set(pass->status, "Ready", FALSE, "Updating", "a change is being applied");
    else
        condition_set_from_summary(pass->status, "Ready", ready);
    if (json_at(status, "macAddress"))
        json_put(pass->status, "hasRun", json_true());
    if (ready)
        json_put(pass->status, "hasBeenReady", json_true());
    copy_condition(pass, vm, "HardwareAccelerated");
    copy_condition(pass, vm, "CoreFractionAutoscaling");
    report_addresses(pass, vm);
    report_gpus(pass, vm);
}

static void reconcile_instance(Pass *pass)
{
    g_autofree char *provider_id = g_strconcat("dvp://", object_name(pass->object), NULL);
    json_put_text(pass->status, "providerID", provider_id);

    json_put(pass->status, "awaitsDiskTurn", NULL);
    gboolean made = object_is_paused(pass->object) || instance_update(pass);
    json_t *vm = instance_find_machine(pass);
    if (made && vm)
        report_machine(pass, vm);
    else if (made)
        pass_report_paused(pass);
    else if (vm && !json_at(pass->status, "discarding"))
        json_put_text(pass->status, "phase", json_text_at(vm, "status.phase"));
    report_conditions(pass, vm);
    instance_pass_disk_turn_on(pass);
}

char *instance_class_obstacle(const Agent *agent, const json_t *class)
{
    char *obstacle = class_spec_obstacle(class);
    return obstacle ? obstacle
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

    g_autofree char *obstacle = instance_class_obstacle(agent, class);
    if (obstacle)
        problems_add(problems, SEVERITY_UNAVAILABLE, "spec.instanceClassName",
                     "the class %s cannot be used: %s", instance_class_name(after), obstacle);
    instance_check_class_switch(agent, before, after, class, "spec.instanceClassName", problems);
}

static gboolean clean_up_instance(Pass *pass)
{
    json_put(pass->status, "disks", NULL);
    json_put(pass->status, "updating", NULL);
    json_put(pass->status, "allocated", NULL);
    json_put(pass->status, "diskTurn", NULL);
    json_put(pass->status, "awaitsDiskTurn", NULL);
    instance_pass_disk_turn_on(pass);
    json_t *part = dependents_delete(pass->agent, pass->object);
    if (!part)
        return TRUE;
    deletion_report_part(pass->status, part);
    report_conditions(pass, instance_find_machine(pass));
    return FALSE;
}

const Reconciler instance_reconciler = {
    .link = link_instance,
    .admit = admit_instance,
    .forecast = forecast_instance,
    .reconcile = reconcile_instance,
    .clean_up = clean_up_instance,
};
