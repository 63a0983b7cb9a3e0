#include "agent/controllers/group/dry_run.h"

#include "agent/controllers/group/state.h"
#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/disk.h"
#include "api/quantity.h"
#include "base/error.h"
#include "model/class_spec.h"
#include "model/membership.h"
#include "model/sizing.h"
#include "model/userdata.h"
#include "vm/settings.h"

/* The message follows "would" or "will". An instance stands for its machine. */
G_GNUC_PRINTF(4, 5)
static void add_effect(Forecast *forecast, const json_t *object, const char *action,
                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    KindId kind = object_kind(object)->id == KIND_DISK ? KIND_DISK : KIND_VM;
    g_autofree char *owner = forecast->owner ? object_key(forecast->owner) : NULL;
    json_array_append_new(
        forecast->effects,
        json_pack("{s:s, s:s, s:s, s:s, s:s+, s:s*}", "kind", kinds[kind].name, "namespace",
                  object_namespace(object), "name", object_name(object), "action", action,
                  "message", forecast->is_dry_run ? "would " : "will ", message, "through", owner));
}

static json_t *find_in_namespace(const Forecast *forecast, const json_t *object, KindId kind,
                                 const char *name)
{
    return store_find(forecast->agent->store, kind, object_namespace(object), name);
}

void forecast_disk(Forecast *forecast, const json_t *edited)
{
    gint64 had = disk_min_bytes(json_at(edited, "status"));
    gint64 bytes = quantity_round_up(quantity_bytes(json_text_at(edited, DISK_SIZE)), MIB);
    g_autofree char *from = quantity_format(had), *to = quantity_format(bytes);
    if (had && bytes > had)
        add_effect(forecast, edited, "Grow", "grow from %s to %s, which cannot be undone", from,
                   to);
}

static void forecast_detached_disks(Forecast *forecast, const json_t *edited)
{
    json_t *stored = find_in_namespace(forecast, edited, KIND_VM, object_name(edited)), *reference;
    size_t i;
    json_array_foreach (json_at(stored, "spec.blockDeviceRefs"), i, reference) {
        json_t *disk =
            find_in_namespace(forecast, edited, KIND_DISK, json_text_at(reference, "name"));
        if (disk && object_kind(reference)->id == KIND_DISK &&
            !object_find_device(json_at(edited, "spec.blockDeviceRefs"), reference))
            add_effect(forecast, disk, "Detach",
                       "be detached from virtualmachine/%s, and keep its data",
                       object_name(edited));
    }
}

static void forecast_run(Forecast *forecast, const json_t *edited, const json_t *run)
{
    json_t *class = find_in_namespace(forecast, edited, KIND_VM_CLASS, sizing_class_name(edited));
    g_autoptr(json_t) wanted = settings_of(edited, class, 0);
    g_auto(SettingsChange) change =
        settings_compare(json_at(run, "settings"), wanted, headroom_read(json_at(run, "headroom")));
    g_autofree char *paths = settings_change_paths(&change);

    if (json_text_is(edited, "spec.runPolicy", "AlwaysOff"))
        add_effect(forecast, edited, "Stop", "stop");
    else if (*paths && json_text_is(edited, "spec.disruptions.restartApprovalMode", "Automatic"))
        add_effect(forecast, edited, "Restart", "restart, to change %s", paths);
    else if (*paths)
        add_effect(forecast, edited, "AwaitRestart", "wait for a restart by hand, to change %s",
                   paths);
}

void forecast_machine(Forecast *forecast, const json_t *edited)
{
    if (json_at(edited, "status.run") && !object_is_paused(edited))
        forecast_run(forecast, edited, json_at(edited, "status.run"));
    forecast_detached_disks(forecast, edited);
}

static void forecast_lost_disks(Forecast *forecast, const json_t *instance)
{
    unsigned keep_s = forecast->agent->config->keep_etcd_disks_s;
    gboolean is_in_hours = keep_s % 3600 == 0;
    size_t i;
    json_t *name;
    json_array_foreach (json_at(instance, "status.disks"), i, name) {
        json_t *disk = find_in_namespace(forecast, instance, KIND_DISK, json_string_value(name));
        if (!object_is_owned_by(disk, instance))
            continue;
        DiskFate fate = disk_fate_by_policy(forecast->agent, disk);
        if (fate == DISK_FATE_DELETED)
            add_effect(forecast, disk, "Delete", "be deleted");
        else if (fate == DISK_FATE_RETAINED)
            add_effect(forecast, disk, "Retain", "be deleted, and its data retained");
        else
            add_effect(forecast, disk, "Retain", "be deleted, and its data retained for %u %s",
                       is_in_hours ? keep_s / 3600 : keep_s, is_in_hours ? "h" : "s");
    }
}

static void forecast_user_data(Forecast *forecast, const json_t *instance)
{
    json_t *stored = find_in_namespace(forecast, instance, KIND_INSTANCE, object_name(instance));
    if (!json_same_at(stored, instance, "spec.cloudInit") &&
        instance_has_new_user_data(forecast->agent, instance, json_at(instance, "status")))
        add_effect(forecast, instance, "KeepUserData",
                   "not run the new user data, which applies only to a new root disk");
}

static void forecast_in_place(Forecast *forecast, const json_t *instance, const json_t *spec)
{
    const Agent *agent = forecast->agent;
    json_t *snapshot = json_at(instance, "status.classSnapshot"), *part;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) writes =
        snapshot ? parts_prepare(agent, instance, snapshot, spec, &error) : NULL;
    if (error)
        add_effect(forecast, instance, "Refuse", "not be updated: %s", error->message);
    g_autofree char *larger = writes && !json_same(snapshot, spec)
                                  ? instance_describe_larger_disks(agent, instance, spec)
                                  : NULL;
    if (larger)
        add_effect(forecast, instance, "KeepSize", "keep a larger disk: %s", larger);
    size_t i;
    json_array_foreach (writes, i, part) {
        if (object_kind(part)->id == KIND_VM)
            forecast_machine(forecast, part);
        if (object_kind(part)->id == KIND_DISK)
            forecast_disk(forecast, part);
    }
}

/* What stands in its way may go without another edit, so its disks are listed in any case. */
static void forecast_recreation(Forecast *forecast, const json_t *instance, const GError *blocker)
{
    if (blocker)
        add_effect(forecast, instance, "Recreate",
                   "be recreated, and lose its disks, once this is resolved: %s", blocker->message);
    else
        add_effect(forecast, instance, "Recreate", "be recreated, and lose its disks");
    forecast_lost_disks(forecast, instance);
}

static gboolean has_no_effect(const json_t *snapshot, const json_t *spec)
{
    g_autoptr(json_t) light = class_spec_light_update(snapshot, spec);
    return json_same(light, spec) && json_same_at(snapshot, spec, "virtualMachine.runPolicy");
}

static void forecast_update(Forecast *forecast, const json_t *instance, const json_t *spec)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    if (!snapshot || object_is_paused(instance) || object_is_deleting(instance) ||
        json_text_is(instance, "spec.updatePolicy", "Manual") || has_no_effect(snapshot, spec))
        return;

    forecast->owner = instance;
    if (!json_text_is(instance, "spec.updatePolicy", "Recreate") ||
        class_spec_is_light(snapshot, spec,
                            instance_default_storage_class(forecast->agent, instance))) {
        forecast_in_place(forecast, instance, spec);
        return;
    }
    g_autoptr(GError) blocker = NULL;
    parts_can_be_made(forecast->agent, instance, spec, &blocker);
    forecast_recreation(forecast, instance, blocker);
}

static void forecast_member(Forecast *forecast, const GroupSurvey *survey, const Member *member,
                            const Verdict *verdict)
{
    g_autoptr(json_t) instance = group_survey_updated_instance(survey, member);
    if (verdict->step == STEP_REMOVE) {
        add_effect(forecast, instance, "Delete", "be deleted, with its disks");
        forecast_lost_disks(forecast, instance);
    } else if (verdict->step == STEP_REPLACE) {
        forecast_recreation(forecast, instance, verdict->obstacle);
    } else if (verdict->obstacle && !error_is(verdict->obstacle, ERROR_NOT_FOUND)) {
        add_effect(forecast, instance, "Refuse", "not be updated: %s", verdict->obstacle->message);
    } else {
        if (verdict->obstacle)
            add_effect(forecast, instance, "Wait", "wait for its update: %s",
                       verdict->obstacle->message);
        if (survey->goal.class_spec)
            forecast_in_place(forecast, instance, survey->goal.class_spec);
        forecast_user_data(forecast, instance);
    }
}

/* A step that has to wait counts too, unless it would wait for ever. */
static void forecast_plan(Forecast *forecast, const json_t *group, const json_t *class)
{
    forecast->owner = group;
    g_autoptr(GroupSurvey) survey = group_survey_new(forecast->agent, group, class);
    g_auto(GroupPlan) plan = group_survey_plan(survey);
    for (guint i = 0; i < survey->view.count; i++) {
        const Verdict *verdict = &g_array_index(plan.verdicts, Verdict, i);
        const Member *member = &survey->view.members[i];
        if (verdict->step && !verdict->is_repair && verdict->wait != WAIT_ROLL_MANUAL &&
            verdict->wait != WAIT_PROTECTED && !member->is_migrating)
            forecast_member(forecast, survey, member, verdict);
    }
}

static const json_t *find_class(const Forecast *forecast, const char *name)
{
    return json_text_is(forecast->assumed_class, "metadata.name", name)
               ? forecast->assumed_class
               : store_find(forecast->agent->store, KIND_INSTANCE_CLASS, NULL, name);
}

void forecast_group(Forecast *forecast, const json_t *edited)
{
    forecast_plan(forecast, edited, find_class(forecast, group_class_name(edited)));
}

void forecast_instance(Forecast *forecast, const json_t *edited)
{
    const json_t *class = find_class(forecast, instance_class_name(edited));
    g_autoptr(json_t) spec = class ? class_spec_of(class) : NULL;
    if (spec)
        forecast_update(forecast, edited, spec);
    if (!json_text_is(json_array_get(forecast->effects, 0), "action", "Recreate"))
        forecast_user_data(forecast, edited);
}

void forecast_instance_class(Forecast *forecast, const json_t *edited)
{
    const Agent *agent = forecast->agent;
    g_autofree char *key = object_key(edited);
    if (json_same_at(store_get(agent->store, key), edited, "spec"))
        return;
    g_autoptr(json_t) spec = class_spec_of(edited);
    g_autoptr(GPtrArray) instances = list_holders(agent, key);
    for (guint i = 0; i < instances->len; i++)
        forecast_update(forecast, instances->pdata[i], spec);
    g_autoptr(GPtrArray) groups = store_list(agent->store, KIND_INSTANCE_GROUP, NULL);
    for (guint i = 0; i < groups->len; i++)
        if (g_str_equal(group_class_name(groups->pdata[i]), object_name(edited)))
            forecast_plan(forecast, groups->pdata[i], edited);
}
