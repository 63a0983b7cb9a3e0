/* The DVPInstance reconciler, which maintains the children and summarizes their state. */
#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/dry_run.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/network/address.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"
#include "base/text.h"
#include "model/class_spec.h"
#include "model/membership.h"
#include "model/sizing.h"
#include "model/userdata.h"
#include "vm/power.h"

static void link_instance(const Instance *instance, Links *links)
{
    const InstanceStatus *status = &instance->status;
    gboolean has_snapshot = typed_is_set(&status->class_snapshot);
    links_add(links, has_snapshot ? LINK_HOLDS : LINK_FOLLOWS,
              object_key_for(KIND_INSTANCE_CLASS, NULL, instance->spec.instance_class_name));
    links_add(links, status->updating && !membership_owner(instance) ? LINK_HOLDS : LINK_FOLLOWS,
              instance_rollout_lock_target(instance));
    if (has_snapshot)
        children_link(instance, &status->class_snapshot, links);
    instance_link_disk_lock(instance, links);
    instance_link_user_data(instance, links);
    list_foreach (name, &status->disks)
        links_add(links, LINK_HOLDS, object_key_for(KIND_DISK, object_namespace(instance), *name));
}

static void copy_condition(ReconcileContext *ctx, const Vm *vm, const char *type)
{
    const Condition *condition = condition_find(vm, type);
    if (condition)
        condition_set(ctx->object, type, condition->status == CONDITION_STATUS_TRUE,
                      condition->reason, condition->message);
    else
        condition_remove(ctx->object, type);
}

static void report_gpus(ReconcileContext *ctx, const Vm *vm)
{
    InstanceStatus *status = &ctx->instance->status;
    typed_set(&status->gpus, &OR_EMPTY(vm)->status.gpus);
    status->has_gpus = TRUE;
    typed_set(&status->nv_switches, &OR_EMPTY(vm)->status.nv_switches);
    copy_condition(ctx, vm, "GPUsReady");
    copy_condition(ctx, vm, "NVSwitchesAttached");
    copy_condition(ctx, vm, "NUMAAligned");
}

static void report_addresses(ReconcileContext *ctx, const Vm *vm)
{
    InstanceStatus *status = &ctx->instance->status;
    const char *address = OR_EMPTY(vm)->status.ip_address;
    NodeAddress addresses[] = {
        { .type = "InternalIP", .address = address },
        { .type = "ExternalIP", .address = address },
        { .type = "Hostname", .address = object_name(vm) },
    };
    text_set(&status->ip_address, address);
    typed_set(&status->addresses,
              &(NodeAddressList){ addresses, address ? G_N_ELEMENTS(addresses) : 0 });
    status->has_addresses = TRUE;
}

static void report_machine(ReconcileContext *ctx, const Vm *vm)
{
    InstanceStatus *status = &ctx->instance->status;
    instance_end_update(ctx, vm);
    status->phase = vm->status.phase;
    typed_set(&status->summary, &vm->status.summary);
    const Condition *up_to_date = OR_EMPTY(condition_find(ctx->object, "UpToDate"));
    gboolean has_new_user_data =
        text_equal(up_to_date->reason, reason_name(REASON_USER_DATA_NOT_APPLIED));
    if (text_equal(up_to_date->reason, DISK_LARGER_THAN_CLASS))
        text_take(&status->summary.message,
                  g_strdup_printf("%s; %s", vm->status.summary.message, up_to_date->message));
    else if (up_to_date->status == CONDITION_STATUS_FALSE && condition_is_true(vm, "Ready") &&
             vm->status.phase == PHASE_RUNNING && !vm->status.run.lost_file)
        status_report(ctx->object, REASON_OUTDATED,
                      has_new_user_data ? USER_DATA_NOT_APPLIED_TIP : NULL, "running; %s",
                      up_to_date->message);
}

static void report_conditions(ReconcileContext *ctx, const Vm *vm)
{
    InstanceStatus *status = &ctx->instance->status;
    Reason vm_state = OR_EMPTY(vm)->status.summary.state;
    gboolean ready = condition_is_true(vm, "Ready") && status->phase != PHASE_TERMINATING;
    condition_set_from_summary(ctx->object, "Running", condition_is_true(vm, "Running"));
    /* The node stays Ready while a change is blocked, because the change may wait for days. */
    gboolean change_waits = condition_is_true(vm, "BlockDevicesReady") &&
                            (vm_state == REASON_CHANGE_WAITS || vm_state == REASON_RESTART_WAITS);
    if (ready && status->updating && !change_waits)
        condition_set(ctx->object, "Ready", FALSE, "Updating", "a change is being applied");
    else
        condition_set_from_summary(ctx->object, "Ready", ready);
    status->has_run |= vm_is_provisioned(vm);
    status->has_been_ready |= ready;
    copy_condition(ctx, vm, "HardwareAccelerated");
    copy_condition(ctx, vm, "CoreFractionAutoscaling");
    report_addresses(ctx, vm);
    report_gpus(ctx, vm);
}

static void reconcile_instance(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    text_take(&status->provider_id, g_strconcat("dvp://", object_name(ctx->object), NULL));

    status->awaits_disk_turn = FALSE;
    gboolean children_applied = object_is_paused(ctx->object) || instance_update(ctx);
    const Vm *vm = instance_find_machine(ctx);
    if (children_applied && vm)
        report_machine(ctx, vm);
    else if (children_applied)
        reconcile_report_paused(ctx);
    else if (vm && !status->has_discarding)
        status->phase = vm->status.phase;
    report_conditions(ctx, vm);
    instance_release_disk_lock(ctx);
}

char *instance_class_blocker(const Runtime *runtime, const InstanceClass *class)
{
    const Object *vm_class =
        store_find(runtime->store, KIND_VM_CLASS, NULL, sizing_class_name(class));
    char *blocker = class_spec_blocker(class);
    return blocker ? blocker : sizing_mismatch(class, as_vm_class(vm_class));
}

static void admit_instance(const AdmissionContext *ctx, const Instance *before,
                           const Instance *after, Problems *problems)
{
    if (!before)
        hypervisor_warn_of_emulation(ctx->host->hypervisor, problems);
    address_admit_name(ctx->runtime, before, after, problems);
    const char *name = after->spec.instance_class_name;
    if (before && text_equal(before->spec.instance_class_name, name))
        return;
    const InstanceClass *class =
        as_instance_class(store_find(ctx->runtime->store, KIND_INSTANCE_CLASS, NULL, name));
    if (!class)
        return;

    g_autofree char *blocker = instance_class_blocker(ctx->runtime, class);
    if (blocker)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec.instanceClassName",
                     "the class %s cannot be used: %s", name, blocker);
    instance_check_class_switch(ctx->runtime, before, after, class, "spec.instanceClassName",
                                problems);
}

static gboolean clean_up_instance(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    typed_clear(&status->disks);
    status->has_disks = FALSE;
    status->updating = FALSE;
    typed_clear(&status->allocated);
    status->disk_turn = DISK_CHANGE_UNSET;
    status->awaits_disk_turn = FALSE;
    instance_release_disk_lock(ctx);
    const Object *child = dependents_delete(ctx->runtime, ctx->stored);
    if (!child)
        return TRUE;
    deletion_report_dependent(ctx->object, child);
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
