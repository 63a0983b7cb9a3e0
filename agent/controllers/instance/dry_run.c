#include "agent/controllers/instance/dry_run.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/vm/dry_run.h"
#include "model/class_spec.h"

void forecast_lost_disks(Forecast *forecast, const json_t *instance)
{
    unsigned keep_s = forecast->agent->config->keep_etcd_disks_s;
    gboolean is_in_hours = keep_s % 3600 == 0;
    size_t i;
    json_t *name;
    json_array_foreach (json_at(instance, "status.disks"), i, name) {
        json_t *disk = forecast_find(forecast, instance, KIND_DISK, json_string_value(name));
        if (!object_is_owned_by(disk, instance))
            continue;
        DiskFate fate = disk_fate_by_policy(forecast->agent, disk);
        if (fate == DISK_FATE_DELETED)
            forecast_add(forecast, disk, "Delete", "be deleted");
        else if (fate == DISK_FATE_RETAINED)
            forecast_add(forecast, disk, "Retain", "be deleted, and its data retained");
        else
            forecast_add(forecast, disk, "Retain", "be deleted, and its data retained for %u %s",
                         is_in_hours ? keep_s / 3600 : keep_s, is_in_hours ? "h" : "s");
    }
}

void forecast_user_data(Forecast *forecast, const json_t *instance)
{
    json_t *stored = forecast_find(forecast, instance, KIND_INSTANCE, object_name(instance));
    if (!json_same_at(stored, instance, "spec.cloudInit") &&
        instance_has_new_user_data(forecast->agent, instance, json_at(instance, "status")))
        forecast_add(forecast, instance, "KeepUserData",
                     "not run the new user data, which applies only to a new root disk");
}

void forecast_in_place(Forecast *forecast, const json_t *instance, const json_t *spec)
{
    const Agent *agent = forecast->agent;
    json_t *snapshot = json_at(instance, "status.classSnapshot"), *part;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) writes =
        snapshot ? parts_prepare(agent, instance, snapshot, spec, &error) : NULL;
    if (error)
        forecast_add(forecast, instance, "Refuse", "not be updated: %s", error->message);
    g_autofree char *larger = writes && !json_same(snapshot, spec)
                                  ? instance_describe_larger_disks(agent, instance, spec)
                                  : NULL;
    if (larger)
        forecast_add(forecast, instance, "KeepSize", "keep a larger disk: %s", larger);
    size_t i;
    json_array_foreach (writes, i, part) {
        if (object_kind(part)->id == KIND_VM)
            forecast_machine(forecast, part);
        if (object_kind(part)->id == KIND_DISK)
            forecast_disk(forecast, part);
    }
}

/* What stands in its way may go without another edit, so its disks are listed in any case. */
void forecast_recreation(Forecast *forecast, const json_t *instance, const GError *blocker)
{
    if (blocker)
        forecast_add(forecast, instance, "Recreate",
                     "be recreated, and lose its disks, once this is resolved: %s",
                     blocker->message);
    else
        forecast_add(forecast, instance, "Recreate", "be recreated, and lose its disks");
    forecast_lost_disks(forecast, instance);
}

static gboolean has_no_effect(const json_t *snapshot, const json_t *spec)
{
    g_autoptr(json_t) light = class_spec_light_update(snapshot, spec);
    return json_same(light, spec) && json_same_at(snapshot, spec, "virtualMachine.runPolicy");
}

void forecast_update(Forecast *forecast, const json_t *instance, const json_t *spec)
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

void forecast_instance(Forecast *forecast, const json_t *edited)
{
    const json_t *class = forecast_find_class(forecast, instance_class_name(edited));
    g_autoptr(json_t) spec = class ? class_spec_of(class) : NULL;
    if (spec)
        forecast_update(forecast, edited, spec);
    if (!json_text_is(json_array_get(forecast->effects, 0), "action", "Recreate"))
        forecast_user_data(forecast, edited);
}
