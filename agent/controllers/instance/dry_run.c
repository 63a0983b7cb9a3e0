#include "agent/controllers/instance/dry_run.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/vm/dry_run.h"
#include "model/class_spec.h"

void instance_add_disk_removal_effects(DryRunEffects *effects, const json_t *instance)
{
    unsigned keep_s = effects->agent->config->keep_etcd_disks_s;
    gboolean is_in_hours = keep_s % 3600 == 0;
    size_t i;
    json_t *name;
    json_array_foreach (json_at(instance, "status.disks"), i, name) {
        json_t *disk = effects_find_object(effects, instance, KIND_DISK, json_string_value(name));
        if (!object_is_owned_by(disk, instance))
            continue;
        DiskRetention retention = disk_retention_by_policy(effects->agent, disk);
        if (retention == DISK_RETENTION_NONE)
            effects_add(effects, disk, "Delete", "be deleted");
        else if (retention == DISK_RETENTION_PERMANENT)
            effects_add(effects, disk, "Retain", "be deleted, and its data retained");
        else
            effects_add(effects, disk, "Retain", "be deleted, and its data retained for %u %s",
                        is_in_hours ? keep_s / 3600 : keep_s, is_in_hours ? "h" : "s");
    }
}

void instance_add_user_data_effects(DryRunEffects *effects, const json_t *instance)
{
    json_t *stored = effects_find_object(effects, instance, KIND_INSTANCE, object_name(instance));
    if (!json_same_at(stored, instance, "spec.cloudInit") &&
        instance_has_new_user_data(effects->agent, instance, json_at(instance, "status")))
        effects_add(effects, instance, "KeepUserData",
                    "not run the new user data, which applies only to a new root disk");
}

void instance_add_in_place_effects(DryRunEffects *effects, const json_t *instance,
                                   const json_t *spec)
{
    const Agent *agent = effects->agent;
    json_t *snapshot = json_at(instance, "status.classSnapshot"), *child;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) writes =
        snapshot ? children_prepare(agent, instance, snapshot, spec, &error) : NULL;
    if (error)
        effects_add(effects, instance, "Refuse", "not be updated: %s", error->message);
    g_autofree char *larger = writes && !json_same(snapshot, spec)
                                  ? instance_describe_larger_disks(agent, instance, spec)
                                  : NULL;
    if (larger)
        effects_add(effects, instance, "KeepSize", "keep a larger disk: %s", larger);
    size_t i;
    json_array_foreach (writes, i, child) {
        if (object_kind(child)->id == KIND_VM)
            machine_dry_run_effects(effects, child);
        if (object_kind(child)->id == KIND_DISK)
            disk_dry_run_effects(effects, child);
    }
}

/* A blocker may clear without another edit, so the disks are listed in either case. */
void instance_add_recreate_effects(DryRunEffects *effects, const json_t *instance,
                                   const GError *blocker)
{
    if (blocker)
        effects_add(effects, instance, "Recreate",
                    "be recreated, and lose its disks, once this is resolved: %s",
                    blocker->message);
    else
        effects_add(effects, instance, "Recreate", "be recreated, and lose its disks");
    instance_add_disk_removal_effects(effects, instance);
}

static gboolean has_no_effect(const json_t *snapshot, const json_t *spec)
{
    g_autoptr(json_t) policy_update = class_spec_policy_update(snapshot, spec);
    return json_same(policy_update, spec) &&
           json_same_at(snapshot, spec, "virtualMachine.runPolicy");
}

void instance_add_update_effects(DryRunEffects *effects, const json_t *instance, const json_t *spec)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    if (!snapshot || object_is_paused(instance) || object_is_deleting(instance) ||
        json_text_is(instance, "spec.updatePolicy", "Manual") || has_no_effect(snapshot, spec))
        return;

    effects->owner = instance;
    if (!json_text_is(instance, "spec.updatePolicy", "Recreate") ||
        class_spec_differs_only_in_policy(
            snapshot, spec, instance_default_storage_class(effects->agent, instance))) {
        instance_add_in_place_effects(effects, instance, spec);
        return;
    }
    g_autoptr(GError) blocker = NULL;
    children_can_be_created(effects->agent, instance, spec, &blocker);
    instance_add_recreate_effects(effects, instance, blocker);
}

void instance_dry_run_effects(DryRunEffects *effects, const json_t *edited)
{
    const json_t *class = effects_find_class(effects, instance_class_name(edited));
    g_autoptr(json_t) spec = class ? class_spec_of(class) : NULL;
    if (spec)
        instance_add_update_effects(effects, edited, spec);
    if (!json_text_is(json_array_get(effects->list, 0), "action", "Recreate"))
        instance_add_user_data_effects(effects, edited);
}
