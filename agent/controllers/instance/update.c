#include "agent/controllers/instance/update.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/host/allocator.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "base/error.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/membership.h"
#include "model/sizing.h"
#include "model/userdata.h"
#include "vm/settings.h"

enum {
    /* A Recreate has too many possible blockers to follow each one, so it polls. */
    RECREATE_POLL_S = 2,
};

const char *instance_class_name(const json_t *instance)
{
    return json_text_at(instance, "spec.instanceClassName");
}

/* The link target of the rollout lock: a class's ungrouped instances are updated one at a time. */
char *instance_rollout_lock_target(const json_t *instance)
{
    return g_strconcat("rollout/", instance_class_name(instance), NULL);
}

json_t *instance_find_machine(const ReconcileContext *ctx)
{
    json_t *vm = reconcile_find(ctx, KIND_VM, object_name(ctx->object));
    return vm && object_is_owned_by(vm, ctx->object) ? vm : NULL;
}

static gboolean apply_class(ReconcileContext *ctx, const json_t *spec, GError **error)
{
    json_t *snapshot = json_at(ctx->status, "classSnapshot");
    if (!children_apply(ctx->agent, ctx->object, snapshot ? snapshot : spec, spec,
                        json_ensure_array(ctx->status, "disks"), error)) {
        /* Poll: the conflict may be over a name that only the new class uses, so has no link. */
        task_requeue_after(ctx->task, BACKOFF_MAX_S);
        return FALSE;
    }
    if (spec != snapshot)
        json_put(ctx->status, "classSnapshot", json_deep_copy(spec));
    return TRUE;
}

static gboolean take_snapshot(ReconcileContext *ctx, const json_t *class)
{
    g_autofree char *blocker = class ? class_spec_blocker(class) : NULL;
    if (!class || blocker || object_is_deleting(class)) {
        reconcile_wait_for(ctx, "ClassNotReady", KIND_INSTANCE_CLASS,
                           instance_class_name(ctx->object));
        return FALSE;
    }
    json_put(ctx->status, "classSnapshot", class_spec_of(class));
    return TRUE;
}

static void report_outdated(ReconcileContext *ctx, const char *reason, const char *cause)
{
    g_autofree char *message = g_strconcat("its class has changed, and ", cause, NULL);
    condition_set(ctx->status, "UpToDate", FALSE, reason, message);
}

/* Reserves resources, so that no waiting VM takes them while the instance's VM is recreated. */
static void reserve_resources(ReconcileContext *ctx, const json_t *spec)
{
    if (!json_at(instance_find_machine(ctx), "status.allocated"))
        return;
    g_autoptr(json_t) vm = expand_sample_machine(spec);
    g_autoptr(json_t) settings =
        settings_of(vm, reconcile_find(ctx, KIND_VM_CLASS, sizing_class_name(vm)), 0);
    json_put(ctx->status, "allocated",
             allocator_make_claim(ctx->agent->allocator,
                                  resources_of_run(settings, ctx->agent->config)));
}

static gboolean begin_recreation(ReconcileContext *ctx, const json_t *spec, GError **error)
{
    if (!children_can_be_created(ctx->agent, ctx->object, spec, error)) {
        task_requeue_after(ctx->task, RECREATE_POLL_S);
        return FALSE;
    }
    events_record(ctx->agent, ctx->object, FALSE, "Discarding",
                  "its class has changed, so its VM and disks are deleted and recreated");
    json_array_extend(json_ensure_array(ctx->status, "discarding"), json_at(ctx->status, "disks"));
    json_put(ctx->status, "disks", NULL);
    reserve_resources(ctx, spec);
    json_put(ctx->status, "classSnapshot", json_deep_copy(spec));
    return TRUE;
}

/* Returns whether the old VM and disks are gone. */
static gboolean discard_old_children(ReconcileContext *ctx)
{
    json_t *names = json_at(ctx->status, "discarding"), *name;
    if (!names)
        return TRUE;

    g_autoptr(json_t) remaining = json_array();
    json_array_append(remaining, instance_find_machine(ctx));
    size_t i;
    json_array_foreach (names, i, name) {
        json_t *disk = reconcile_find(ctx, KIND_DISK, json_string_value(name));
        if (object_is_owned_by(disk, ctx->object))
            json_array_append(remaining, disk);
    }
    json_t *child;
    json_array_foreach (remaining, i, child)
        deletion_request(ctx->agent, child, FALSE);
    if (!json_array_size(remaining)) {
        json_put(ctx->status, "discarding", NULL);
        return TRUE;
    }

    g_autofree char *label = object_label(json_array_get(remaining, 0));
    status_report(ctx->status, "Pending", "Recreating", NULL, "it is recreated once %s is gone",
                  label);
    return FALSE;
}

/* A VM that is intentionally stopped, or has never run, can be updated without disruption. */
static gboolean needs_rollout_lock(const ReconcileContext *ctx)
{
    json_t *vm = instance_find_machine(ctx);
    return json_at(vm, "status.macAddress") && !json_text_is(vm, "status.phase", "Stopped");
}

static gboolean apply_machine_update(ReconcileContext *ctx, const json_t *class, const json_t *spec)
{
    gboolean needs_lock = needs_rollout_lock(ctx);
    g_autofree char *rollout = instance_rollout_lock_target(ctx->object);
    gboolean recreates = json_text_is(ctx->object, "spec.updatePolicy", "Recreate");
    gboolean changes_disks = recreates || instance_disks_would_grow(ctx->agent, ctx->object, spec);
    if ((needs_lock && !membership_owner(ctx->object) &&
         relations_is_taken(ctx->agent->relations, rollout, ctx->task->key)) ||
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
        report_outdated(ctx, "UpdateRefused", cause);
        return FALSE;
    }
    if (needs_lock)
        json_put(ctx->status, "updating", json_true());
    if (changes_disks)
        json_put_text(ctx->status, "diskTurn", recreates ? "Recreate" : "Growth");
    return TRUE;
}

static gboolean may_update(ReconcileContext *ctx, const json_t *spec)
{
    if (!json_text_is(ctx->object, "spec.updatePolicy", "Manual"))
        return TRUE;
    if (!membership_owner(ctx->object)) {
        report_outdated(ctx, "UpdateIsManual", "updatePolicy is Manual; set InPlace to update");
        return FALSE;
    }
    g_autofree char *digest = json_digest(spec);
    if (g_strcmp0(object_annotation(ctx->object, UPDATE_ANNOTATION), digest) == 0)
        return TRUE;
    report_outdated(ctx, "WaitingForGroup", "its group decides when it is updated");
    return FALSE;
}

/* Returns whether the whole of `spec` is applied. */
static gboolean apply_update(ReconcileContext *ctx, const json_t *class, const json_t *spec)
{
    json_t *snapshot = json_at(ctx->status, "classSnapshot");
    g_autoptr(GError) error = NULL;
    if (!may_update(ctx, spec))
        return FALSE;
    if (class_spec_differs_only_in_policy(snapshot, spec,
                                          json_text_at(ctx->status, "defaultStorageClassName"))) {
        if (!apply_class(ctx, spec, &error))
            report_outdated(ctx, "UpdateRefused", error->message);
        return !error;
    }
    if (apply_machine_update(ctx, class, spec))
        return TRUE;

    g_autoptr(json_t) policy_update = class_spec_policy_update(snapshot, spec);
    if (!json_same(policy_update, snapshot))
        apply_class(ctx, policy_update, NULL);
    return FALSE;
}

/* Reports that the class is applied, apart from new user data or a smaller disk size. */
static void report_class_applied(ReconcileContext *ctx, const json_t *spec)
{
    g_autofree char *larger = json_at(ctx->status, "discarding")
                                  ? NULL
                                  : instance_describe_larger_disks(ctx->agent, ctx->object, spec);
    instance_record_first_user_data(ctx);
    if (instance_has_new_user_data(ctx->agent, ctx->object, ctx->status)) {
        condition_set(ctx->status, "UpToDate", FALSE, USER_DATA_NOT_APPLIED,
                      USER_DATA_NOT_APPLIED_MESSAGE);
        return;
    }
    if (larger && !json_text_is(condition_find(ctx->status, "UpToDate"), "message", larger))
        events_record(ctx->agent, ctx->object, FALSE, DISK_LARGER_THAN_CLASS, larger);
    condition_set(ctx->status, "UpToDate", TRUE, larger ? DISK_LARGER_THAN_CLASS : "UpToDate",
                  larger);
}

static void follow_class(ReconcileContext *ctx, const json_t *class)
{
    if (!class) {
        report_outdated(ctx, "ClassNotFound", "the new class does not exist");
        return;
    }
    g_autoptr(json_t) spec = class_spec_of(class);
    if (json_same(spec, json_at(ctx->status, "classSnapshot")) ||
        (!json_at(ctx->status, "discarding") && apply_update(ctx, class, spec)))
        report_class_applied(ctx, spec);
}

gboolean instance_update(ReconcileContext *ctx)
{
    json_t *class = reconcile_find(ctx, KIND_INSTANCE_CLASS, instance_class_name(ctx->object));
    g_autoptr(GError) error = NULL;
    if (!json_at(ctx->status, "classSnapshot") && !take_snapshot(ctx, class))
        return FALSE;
    json_put_text(ctx->status, "defaultStorageClassName",
                  instance_default_storage_class(ctx->agent, ctx->object));
    instance_record_first_user_data(ctx);
    follow_class(ctx, class);
    if (!discard_old_children(ctx))
        return FALSE;
    if (apply_class(ctx, json_at(ctx->status, "classSnapshot"), &error)) {
        instance_sync_restart_request(ctx);
        return TRUE;
    }
    if (error_is(error, ERROR_ALREADY_EXISTS))
        status_report(ctx->status, "Pending", "NameTaken", "Give the instance another name.", "%s",
                      error->message);
    else
        status_report(ctx->status, "Pending", "PartRefused", "Edit the instance or its class.",
                      "%s", error->message);
    return FALSE;
}

void instance_end_update(ReconcileContext *ctx, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    /* Once its disks are ready, the new VM has requested the resources itself. */
    if (condition_is_true(status, "BlockDevicesReady") && !json_at(status, "waiting"))
        json_put(ctx->status, "allocated", NULL);
    if (object_is_observed(vm) && condition_is_true(status, "ConfigurationApplied") &&
        (condition_is_true(status, "Ready") || json_text_is(status, "phase", "Stopped")) &&
        instance_disks_are_settled(ctx) && !instance_is_restarting(ctx))
        json_put(ctx->status, "updating", NULL);
}
