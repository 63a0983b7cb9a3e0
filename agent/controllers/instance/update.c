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
    /* Too many things can stand in the way of a Recreate to follow each of them. */
    RECREATE_POLL_S = 2,
};

const char *instance_class_name(const json_t *instance)
{
    return json_text_at(instance, "spec.instanceClassName");
}

/* The instance that holds this is the one of its class that is being updated. */
char *instance_rollout_target(const json_t *instance)
{
    return g_strconcat("rollout/", instance_class_name(instance), NULL);
}

json_t *instance_find_machine(const Pass *pass)
{
    json_t *vm = pass_find(pass, KIND_VM, object_name(pass->object));
    return vm && object_is_owned_by(vm, pass->object) ? vm : NULL;
}

static gboolean apply_class(Pass *pass, const json_t *spec, GError **error)
{
    json_t *snapshot = json_at(pass->status, "classSnapshot");
    if (!parts_apply(pass->agent, pass->object, snapshot ? snapshot : spec, spec,
                     json_ensure_array(pass->status, "disks"), error)) {
        /* The name that stands in the way may be one that only the new class needs. */
        task_wake_in(pass->task, BACKOFF_MOST_S);
        return FALSE;
    }
    if (spec != snapshot)
        json_put(pass->status, "classSnapshot", json_deep_copy(spec));
    return TRUE;
}

static gboolean take_snapshot(Pass *pass, const json_t *class)
{
    g_autofree char *obstacle = class ? class_spec_obstacle(class) : NULL;
    if (!class || obstacle || object_is_deleting(class)) {
        pass_wait_for(pass, "ClassNotReady", KIND_INSTANCE_CLASS,
                      instance_class_name(pass->object));
        return FALSE;
    }
    json_put(pass->status, "classSnapshot", class_spec_of(class));
    return TRUE;
}

static void report_outdated(Pass *pass, const char *reason, const char *cause)
{
    g_autofree char *message = g_strconcat("its class has changed, and ", cause, NULL);
    condition_set(pass->status, "UpToDate", FALSE, reason, message);
}

/* So that no waiting machine takes it between the old machine and the new. */
static void keep_room(Pass *pass, const json_t *spec)
{
    if (!json_at(instance_find_machine(pass), "status.allocated"))
        return;
    g_autoptr(json_t) vm = expand_sample_machine(spec);
    g_autoptr(json_t) settings =
        settings_of(vm, pass_find(pass, KIND_VM_CLASS, sizing_class_name(vm)), 0);
    json_put(pass->status, "allocated",
             room_record(pass->agent->room, amounts_of_run(settings, pass->agent->config)));
}

static gboolean begin_recreation(Pass *pass, const json_t *spec, GError **error)
{
    if (!parts_can_be_made(pass->agent, pass->object, spec, error)) {
        task_wake_in(pass->task, RECREATE_POLL_S);
        return FALSE;
    }
    events_record(pass->agent, pass->object, FALSE, "Discarding",
                  "its class has changed, so its machine and disks are deleted and recreated");
    json_array_extend(json_ensure_array(pass->status, "discarding"),
                      json_at(pass->status, "disks"));
    json_put(pass->status, "disks", NULL);
    keep_room(pass, spec);
    json_put(pass->status, "classSnapshot", json_deep_copy(spec));
    return TRUE;
}

/* Returns whether they are gone. */
static gboolean discard_old_parts(Pass *pass)
{
    json_t *names = json_at(pass->status, "discarding"), *name;
    if (!names)
        return TRUE;

    g_autoptr(json_t) left = json_array();
    json_array_append(left, instance_find_machine(pass));
    size_t i;
    json_array_foreach (names, i, name) {
        json_t *disk = pass_find(pass, KIND_DISK, json_string_value(name));
        if (object_is_owned_by(disk, pass->object))
            json_array_append(left, disk);
    }
    json_t *part;
    json_array_foreach (left, i, part)
        deletion_request(pass->agent, part, FALSE);
    if (!json_array_size(left)) {
        json_put(pass->status, "discarding", NULL);
        return TRUE;
    }

    g_autofree char *label = object_label(json_array_get(left, 0));
    status_report(pass->status, "Pending", "Recreating", NULL, "it is made anew once %s is gone",
                  label);
    return FALSE;
}

/* One that is off by its owner's wish, or has never run, is no node that anyone could miss. */
static gboolean needs_a_turn(const Pass *pass)
{
    json_t *vm = instance_find_machine(pass);
    return json_at(vm, "status.macAddress") && !json_text_is(vm, "status.phase", "Stopped");
}

static gboolean make_heavy_update(Pass *pass, const json_t *class, const json_t *spec)
{
    gboolean takes_turn = needs_a_turn(pass);
    g_autofree char *rollout = instance_rollout_target(pass->object);
    gboolean recreates = json_text_is(pass->object, "spec.updatePolicy", "Recreate");
    gboolean changes_disks =
        recreates || instance_disks_would_grow(pass->agent, pass->object, spec);
    if ((takes_turn && !membership_owner(pass->object) &&
         relations_is_taken(pass->agent->relations, rollout, pass->task->key)) ||
        (changes_disks && !instance_disk_turn_is_free(pass))) {
        report_outdated(pass, "WaitingForTurn", "another of its instances is updated first");
        return FALSE;
    }

    g_autofree char *obstacle = class_spec_obstacle(class);
    g_autoptr(GError) error = NULL;
    if (obstacle || !(recreates ? begin_recreation : apply_class)(pass, spec, &error)) {
        g_autofree char *cause = g_strconcat(recreates ? "it is kept until it can be made anew: "
                                                       : "the change cannot be made in place: ",
                                             obstacle ? obstacle : error->message, NULL);
        report_outdated(pass, "UpdateRefused", cause);
        return FALSE;
    }
    if (takes_turn)
        json_put(pass->status, "updating", json_true());
    if (changes_disks)
        json_put_text(pass->status, "diskTurn", recreates ? "Recreate" : "Growth");
    return TRUE;
}

static gboolean may_update(Pass *pass, const json_t *spec)
{
    if (!json_text_is(pass->object, "spec.updatePolicy", "Manual"))
        return TRUE;
    if (!membership_owner(pass->object)) {
        report_outdated(pass, "UpdateIsManual", "updatePolicy is Manual; set InPlace to update");
        return FALSE;
    }
    g_autofree char *digest = json_digest(spec);
    if (g_strcmp0(object_annotation(pass->object, UPDATE_ANNOTATION), digest) == 0)
        return TRUE;
    report_outdated(pass, "WaitingForGroup", "its group decides when it follows");
    return FALSE;
}

/* Returns whether the whole of `spec` is applied. */
static gboolean apply_update(Pass *pass, const json_t *class, const json_t *spec)
{
    json_t *snapshot = json_at(pass->status, "classSnapshot");
    g_autoptr(GError) error = NULL;
    if (!may_update(pass, spec))
        return FALSE;
    if (class_spec_is_light(snapshot, spec,
                            json_text_at(pass->status, "defaultStorageClassName"))) {
        if (!apply_class(pass, spec, &error))
            report_outdated(pass, "UpdateRefused", error->message);
        return !error;
    }
    if (make_heavy_update(pass, class, spec))
        return TRUE;

    g_autoptr(json_t) light = class_spec_light_update(snapshot, spec);
    if (!json_same(light, snapshot))
        apply_class(pass, light, NULL);
    return FALSE;
}

/* The instance has all of its class that it can have, and says what it cannot. */
static void report_current(Pass *pass, const json_t *spec)
{
    g_autofree char *larger = json_at(pass->status, "discarding")
                                  ? NULL
                                  : instance_describe_larger_disks(pass->agent, pass->object, spec);
    instance_record_first_user_data(pass);
    if (instance_has_new_user_data(pass->agent, pass->object, pass->status)) {
        condition_set(pass->status, "UpToDate", FALSE, USER_DATA_NOT_APPLIED,
                      USER_DATA_NOT_APPLIED_MESSAGE);
        return;
    }
    if (larger && !json_text_is(condition_find(pass->status, "UpToDate"), "message", larger))
        events_record(pass->agent, pass->object, FALSE, DISK_LARGER_THAN_CLASS, larger);
    condition_set(pass->status, "UpToDate", TRUE, larger ? DISK_LARGER_THAN_CLASS : "UpToDate",
                  larger);
}

static void follow_class(Pass *pass, const json_t *class)
{
    if (!class) {
        report_outdated(pass, "ClassNotFound", "the new one does not exist");
        return;
    }
    g_autoptr(json_t) spec = class_spec_of(class);
    if (json_same(spec, json_at(pass->status, "classSnapshot")) ||
        (!json_at(pass->status, "discarding") && apply_update(pass, class, spec)))
        report_current(pass, spec);
}

gboolean instance_update(Pass *pass)
{
    json_t *class = pass_find(pass, KIND_INSTANCE_CLASS, instance_class_name(pass->object));
    g_autoptr(GError) error = NULL;
    if (!json_at(pass->status, "classSnapshot") && !take_snapshot(pass, class))
        return FALSE;
    json_put_text(pass->status, "defaultStorageClassName",
                  instance_default_storage_class(pass->agent, pass->object));
    instance_record_first_user_data(pass);
    follow_class(pass, class);
    if (!discard_old_parts(pass))
        return FALSE;
    if (apply_class(pass, json_at(pass->status, "classSnapshot"), &error)) {
        instance_follow_restart_order(pass);
        return TRUE;
    }
    if (error_is(error, ERROR_ALREADY_EXISTS))
        status_report(pass->status, "Pending", "NameTaken", "Give the instance another name.", "%s",
                      error->message);
    else
        status_report(pass->status, "Pending", "PartRefused", "Edit the instance or its class.",
                      "%s", error->message);
    return FALSE;
}

void instance_end_update(Pass *pass, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    /* Once it has its disks, the new machine has asked for the room itself. */
    if (condition_holds(status, "BlockDevicesReady") && !json_at(status, "waiting"))
        json_put(pass->status, "allocated", NULL);
    if (object_is_observed(vm) && condition_holds(status, "ConfigurationApplied") &&
        (condition_holds(status, "Ready") || json_text_is(status, "phase", "Stopped")) &&
        instance_disks_are_settled(pass) && !instance_is_restarting(pass))
        json_put(pass->status, "updating", NULL);
}
