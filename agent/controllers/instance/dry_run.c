#include "agent/controllers/instance/dry_run.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/vm/dry_run.h"
#include "base/text.h"
#include "model/class_spec.h"

void instance_add_disk_removal_effects(DryRunEffects *effects, const Instance *instance)
{
    unsigned keep_s = effects->runtime->config->keep_etcd_disks_s;
    gboolean is_in_hours = keep_s % 3600 == 0;
    list_foreach (name, &instance->status.disks) {
        const Volume *disk = as_volume(effects_find_object(effects, instance, KIND_DISK, *name));
        if (!object_is_owned_by(disk, instance))
            continue;
        DiskRetention retention = disk_retention_by_policy(effects->runtime, disk);
        if (retention == DISK_RETENTION_NONE)
            effects_add(effects, disk, "Delete", "be deleted");
        else if (retention == DISK_RETENTION_PERMANENT)
            effects_add(effects, disk, "Retain", "be deleted, and its data retained");
        else
            effects_add(effects, disk, "Retain", "be deleted, and its data retained for %u %s",
                        is_in_hours ? keep_s / 3600 : keep_s, is_in_hours ? "h" : "s");
    }
}

void instance_add_user_data_effects(DryRunEffects *effects, const Instance *instance)
{
    const Instance *stored =
        as_instance(effects_find_object(effects, instance, KIND_INSTANCE, object_name(instance)));
    if (!typed_equal(&OR_EMPTY(stored)->spec.cloud_init, &instance->spec.cloud_init) &&
        instance_has_new_user_data(effects->runtime, instance))
        effects_add(effects, instance, "KeepUserData",
                    "not run the new user data, which applies only to a new root disk");
}

void instance_add_in_place_effects(DryRunEffects *effects, const Instance *instance,
                                   const InstanceClassSpec *spec)
{
    const Runtime *runtime = effects->runtime;
    const InstanceClassSpec *snapshot = &instance->status.class_snapshot;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) writes =
        typed_is_set(snapshot) ? children_prepare(runtime, instance, snapshot, spec, &error) : NULL;
    if (error)
        effects_add(effects, instance, "Refuse", "not be updated: %s", error->message);
    g_autofree char *larger = writes && !typed_equal(snapshot, spec)
                                  ? instance_describe_larger_disks(runtime, instance, spec)
                                  : NULL;
    if (larger)
        effects_add(effects, instance, "KeepSize", "keep a larger disk: %s", larger);
    for (guint i = 0; writes && i < writes->len; i++) {
        const Object *child = writes->pdata[i];
        if (child->kind->id == KIND_VM)
            machine_dry_run_effects(effects, as_vm(child));
        if (child->kind->id == KIND_DISK)
            disk_dry_run_effects(effects, as_volume(child));
    }
}

/* A blocker may clear without another edit, so the disks are listed in either case. */
void instance_add_recreate_effects(DryRunEffects *effects, const Instance *instance,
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

static gboolean has_no_effect(const InstanceClassSpec *snapshot, const InstanceClassSpec *spec)
{
    g_autoptr(InstanceClassSpec) policy_update = class_spec_policy_update(snapshot, spec);
    return typed_equal(policy_update, spec) &&
           snapshot->virtual_machine.run_policy == spec->virtual_machine.run_policy;
}

void instance_add_update_effects(DryRunEffects *effects, const Instance *instance,
                                 const InstanceClassSpec *spec)
{
    const InstanceClassSpec *snapshot = &instance->status.class_snapshot;
    if (!typed_is_set(snapshot) || object_is_paused(instance) || object_is_deleting(instance) ||
        instance->spec.update_policy == UPDATE_POLICY_MANUAL || has_no_effect(snapshot, spec))
        return;

    effects->owner = as_object(instance);
    if (instance->spec.update_policy != UPDATE_POLICY_RECREATE ||
        class_spec_differs_only_in_policy(
            snapshot, spec, instance_default_storage_class(effects->runtime, instance))) {
        instance_add_in_place_effects(effects, instance, spec);
        return;
    }
    g_autoptr(GError) blocker = NULL;
    children_can_be_created(effects->host, instance, spec, &blocker);
    instance_add_recreate_effects(effects, instance, blocker);
}

void instance_dry_run_effects(DryRunEffects *effects, const Instance *edited)
{
    const InstanceClass *class = effects_find_class(effects, edited->spec.instance_class_name);
    g_autoptr(InstanceClassSpec) spec = class_spec_of(class);
    if (spec)
        instance_add_update_effects(effects, edited, spec);
    if (!effects->list->len || !text_equal(effects->list->items[0].action, "Recreate"))
        instance_add_user_data_effects(effects, edited);
}
