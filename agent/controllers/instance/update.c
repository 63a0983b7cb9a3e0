#include "agent/controllers/instance/update.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/host/allocator.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "base/error.h"
#include "base/text.h"
#include "group/goal.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/membership.h"
#include "model/sizing.h"
#include "model/userdata.h"
#include "vm/power.h"
#include "vm/settings.h"

enum {
    /* A Recreate has too many possible blockers to follow each one, so it polls. */
    RECREATE_POLL_S = 2,
};

/* The link target of the rollout lock: a class's ungrouped instances are updated one at a time. */
char *instance_rollout_lock_target(const Instance *instance)
{
    return g_strconcat("rollout/", instance->spec.instance_class_name, NULL);
}

const Vm *instance_find_machine(const ReconcileContext *ctx)
{
    const Vm *vm = as_vm(reconcile_find(ctx, KIND_VM, object_name(ctx->object)));
    return object_is_owned_by(vm, ctx->object) ? vm : NULL;
}

static gboolean apply_class(ReconcileContext *ctx, const InstanceClassSpec *spec, GError **error)
{
    InstanceStatus *status = &ctx->instance->status;
    status->has_disks = TRUE;
    if (!children_apply(ctx->runtime, ctx->instance, &status->class_snapshot, spec, &status->disks,
                        error)) {
        /* Poll: the conflict may be over a name that only the new class uses, so has no link. */
        task_requeue_after(ctx->task, BACKOFF_MAX_S);
        return FALSE;
    }
    if (spec != &status->class_snapshot)
        typed_set(&status->class_snapshot, spec);
    return TRUE;
}

static gboolean take_snapshot(ReconcileContext *ctx, const InstanceClass *class)
{
    g_autofree char *blocker = class ? class_spec_blocker(class) : NULL;
    if (!class || blocker || object_is_deleting(class)) {
        reconcile_wait_for(ctx, REASON_CLASS_NOT_READY, KIND_INSTANCE_CLASS,
                           ctx->instance->spec.instance_class_name);
        return FALSE;
    }
    g_autoptr(InstanceClassSpec) spec = class_spec_of(class);
    typed_set(&ctx->instance->status.class_snapshot, spec);
    return TRUE;
}

static void report_outdated(ReconcileContext *ctx, const char *reason, const char *cause)
{
    g_autofree char *message = g_strconcat("its class has changed, and ", cause, NULL);
    condition_set(ctx->object, "UpToDate", FALSE, reason, message);
}

/* Reserves resources, so that no waiting VM takes them while the instance's VM is recreated. */
static void reserve_resources(ReconcileContext *ctx, const InstanceClassSpec *spec)
{
    const Vm *current = instance_find_machine(ctx);
    if (!current || !typed_is_set(&current->status.allocated))
        return;
    g_autoptr(Vm) vm = expand_sample_machine(spec);
    g_autoptr(Settings) settings =
        settings_of(vm, as_vm_class(reconcile_find(ctx, KIND_VM_CLASS, sizing_class_name(vm))), 0);
    allocator_write_claim(ctx->host->allocator, &ctx->instance->status.allocated,
                          resources_of_run(settings, ctx->runtime->config));
}

static gboolean begin_recreation(ReconcileContext *ctx, const InstanceClassSpec *spec,
                                 GError **error)
{
    InstanceStatus *status = &ctx->instance->status;
    if (!children_can_be_created(ctx->host, as_instance(ctx->stored), spec, error)) {
        task_requeue_after(ctx->task, RECREATE_POLL_S);
        return FALSE;
    }
    events_record(ctx->runtime, ctx->stored, FALSE, "Discarding",
                  "its class has changed, so its VM and disks are deleted and recreated");
    typed_set(&status->discarding, &status->disks);
    status->has_discarding = TRUE;
    typed_clear(&status->disks);
    status->has_disks = FALSE;
    reserve_resources(ctx, spec);
    typed_set(&status->class_snapshot, spec);
    return TRUE;
}

/* Returns whether the old VM and disks are gone. */
static gboolean discard_old_children(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    if (!status->has_discarding)
        return TRUE;

    g_autoptr(GPtrArray) remaining = object_array_new();
    const Vm *vm = instance_find_machine(ctx);
    if (vm)
        g_ptr_array_add(remaining, object_ref(vm));
    list_foreach (name, &status->discarding) {
        const Object *disk = reconcile_find(ctx, KIND_DISK, *name);
        if (object_is_owned_by(disk, ctx->object))
            g_ptr_array_add(remaining, object_ref(disk));
    }
    for (guint i = 0; i < remaining->len; i++)
        deletion_request(ctx->runtime, (const Object *)remaining->pdata[i], FALSE);
    if (!remaining->len) {
        typed_clear(&status->discarding);
        status->has_discarding = FALSE;
        return TRUE;
    }

    g_autofree char *label = object_label((const Object *)remaining->pdata[0]);
    status_report(ctx->object, REASON_RECREATING, NULL, "it is recreated once %s is gone", label);
    return FALSE;
}

/* A VM that is intentionally stopped, or has never run, can be updated without disruption. */
static gboolean needs_rollout_lock(const ReconcileContext *ctx)
{
    const Vm *vm = instance_find_machine(ctx);
    return vm_is_provisioned(vm) && vm->status.phase != PHASE_STOPPED;
}

static gboolean apply_machine_update(ReconcileContext *ctx, const InstanceClass *class,
                                     const InstanceClassSpec *spec)
{
    gboolean needs_lock = needs_rollout_lock(ctx);
    g_autofree char *rollout = instance_rollout_lock_target(ctx->instance);
    gboolean recreates = ctx->instance->spec.update_policy == UPDATE_POLICY_RECREATE;
    gboolean changes_disks =
        recreates || instance_disks_would_grow(ctx->runtime, ctx->instance, spec);
    if ((needs_lock && !membership_owner(ctx->object) &&
         relations_is_taken(ctx->runtime->relations, rollout, ctx->task->key)) ||
        (changes_disks && !instance_disk_lock_is_free(ctx))) {
        report_outdated(ctx, "WaitingForTurn", "another instance of the class is updated first");
        return FALSE;
    }

    g_autofree char *blocker = class_spec_blocker(class);
    g_autoptr(GError) error = NULL;
    if (blocker || !(recreates ? begin_recreation : apply_class)(ctx, spec, &error)) {
        g_autofree char *cause = g_strconcat(recreates ? "it is kept until it can be recreated: "
                                                       : "the change cannot be made in place: ",
                                             blocker ? blocker : error->message, NULL);
        report_outdated(ctx, reason_name(REASON_UPDATE_REFUSED), cause);
        return FALSE;
    }
    if (needs_lock)
        ctx->instance->status.updating = TRUE;
    if (changes_disks)
        ctx->instance->status.disk_turn = recreates ? DISK_CHANGE_RECREATE : DISK_CHANGE_GROWTH;
    return TRUE;
}

static gboolean may_update(ReconcileContext *ctx, const InstanceClassSpec *spec)
{
    if (ctx->instance->spec.update_policy != UPDATE_POLICY_MANUAL)
        return TRUE;
    if (!membership_owner(ctx->object)) {
        report_outdated(ctx, "UpdateIsManual", "updatePolicy is Manual; set InPlace to update");
        return FALSE;
    }
    g_autofree char *digest = goal_class_digest(spec);
    if (g_strcmp0(object_annotation(ctx->object, UPDATE_ANNOTATION), digest) == 0)
        return TRUE;
    report_outdated(ctx, "WaitingForGroup", "its group decides when it is updated");
    return FALSE;
}

/* Returns whether the whole of `spec` is applied. */
static gboolean apply_update(ReconcileContext *ctx, const InstanceClass *class,
                             const InstanceClassSpec *spec)
{
    const InstanceClassSpec *snapshot = &ctx->instance->status.class_snapshot;
    g_autoptr(GError) error = NULL;
    if (!may_update(ctx, spec))
        return FALSE;
    if (class_spec_differs_only_in_policy(snapshot, spec,
                                          ctx->instance->status.default_storage_class_name)) {
        if (!apply_class(ctx, spec, &error))
            report_outdated(ctx, reason_name(REASON_UPDATE_REFUSED), error->message);
        return !error;
    }
    if (apply_machine_update(ctx, class, spec))
        return TRUE;

    g_autoptr(InstanceClassSpec) policy_update = class_spec_policy_update(snapshot, spec);
    if (!typed_equal(policy_update, snapshot))
        apply_class(ctx, policy_update, NULL);
    return FALSE;
}

/* Reports that the class is applied, apart from new user data or a smaller disk size. */
static void report_class_applied(ReconcileContext *ctx, const InstanceClassSpec *spec)
{
    g_autofree char *larger =
        ctx->instance->status.has_discarding
            ? NULL
            : instance_describe_larger_disks(ctx->runtime, ctx->instance, spec);
    instance_record_first_user_data(ctx);
    if (instance_has_new_user_data(ctx->runtime, ctx->instance)) {
        condition_set(ctx->object, "UpToDate", FALSE, reason_name(REASON_USER_DATA_NOT_APPLIED),
                      USER_DATA_NOT_APPLIED_MESSAGE);
        return;
    }
    /* The Event is recorded once for each message. */
    if (larger && !text_equal(OR_EMPTY(condition_find(ctx->object, "UpToDate"))->message, larger))
        events_record(ctx->runtime, ctx->stored, FALSE, DISK_LARGER_THAN_CLASS, larger);
    condition_set(ctx->object, "UpToDate", TRUE, larger ? DISK_LARGER_THAN_CLASS : "UpToDate",
                  larger);
}

static void follow_class(ReconcileContext *ctx, const InstanceClass *class)
{
    if (!class) {
        report_outdated(ctx, "ClassNotFound", "the new class does not exist");
        return;
    }
    g_autoptr(InstanceClassSpec) spec = class_spec_of(class);
    if (typed_equal(spec, &ctx->instance->status.class_snapshot) ||
        (!ctx->instance->status.has_discarding && apply_update(ctx, class, spec)))
        report_class_applied(ctx, spec);
}

gboolean instance_update(ReconcileContext *ctx)
{
    InstanceStatus *status = &ctx->instance->status;
    const InstanceClass *class = as_instance_class(
        reconcile_find(ctx, KIND_INSTANCE_CLASS, ctx->instance->spec.instance_class_name));
    g_autoptr(GError) error = NULL;
    if (!typed_is_set(&status->class_snapshot) && !take_snapshot(ctx, class))
        return FALSE;
    text_set(&status->default_storage_class_name,
             instance_default_storage_class(ctx->runtime, as_instance(ctx->stored)));
    instance_record_first_user_data(ctx);
    follow_class(ctx, class);
    if (!discard_old_children(ctx))
        return FALSE;
    if (apply_class(ctx, &status->class_snapshot, &error)) {
        instance_sync_restart_request(ctx);
        return TRUE;
    }
    if (error_is(error, ERROR_ALREADY_EXISTS))
        status_report(ctx->object, REASON_NAME_TAKEN, "Give the instance another name.", "%s",
                      error->message);
    else
        status_report(ctx->object, REASON_PART_REFUSED, "Edit the instance or its class.", "%s",
                      error->message);
    return FALSE;
}

void instance_end_update(ReconcileContext *ctx, const Vm *vm)
{
    /* Once its disks are ready, the new VM has requested the resources itself. */
    if (condition_is_true(vm, "BlockDevicesReady") && !typed_is_set(&vm->status.waiting))
        typed_clear(&ctx->instance->status.allocated);
    if (object_is_observed(vm) && condition_is_true(vm, "ConfigurationApplied") &&
        (condition_is_true(vm, "Ready") || vm->status.phase == PHASE_STOPPED) &&
        instance_disks_are_settled(ctx) && !instance_is_restarting(ctx))
        ctx->instance->status.updating = FALSE;
}
