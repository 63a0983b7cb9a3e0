#include "agent/controllers/vm/dry_run.h"

#include "agent/controllers/network/address.h"
#include "model/sizing.h"
#include "vm/settings.h"

static void add_detach_effects(DryRunEffects *effects, const json_t *edited)
{
    json_t *stored = effects_find_object(effects, edited, KIND_VM, object_name(edited)), *reference;
    size_t i;
    json_array_foreach (json_at(stored, "spec.blockDeviceRefs"), i, reference) {
        json_t *disk =
            effects_find_object(effects, edited, KIND_DISK, json_text_at(reference, "name"));
        if (disk && object_kind(reference)->id == KIND_DISK &&
            !object_find_device(json_at(edited, "spec.blockDeviceRefs"), reference))
            effects_add(effects, disk, "Detach",
                        "be detached from virtualmachine/%s, and keep its data",
                        object_name(edited));
    }
}

static void add_run_effects(DryRunEffects *effects, const json_t *edited, const json_t *run)
{
    json_t *class = effects_find_object(effects, edited, KIND_VM_CLASS, sizing_class_name(edited));
    g_autoptr(json_t) wanted = settings_of(edited, class, 0);
    g_auto(SettingsChange) change = settings_compare(json_at(run, "settings"), wanted,
                                                     headroom_from_json(json_at(run, "headroom")));
    address_compare(effects->agent, edited, &change);
    g_autofree char *paths = settings_change_paths(&change);

    if (json_text_is(edited, "spec.runPolicy", "AlwaysOff"))
        effects_add(effects, edited, "Stop", "stop");
    else if (*paths && json_text_is(edited, "spec.disruptions.restartApprovalMode", "Automatic"))
        effects_add(effects, edited, "Restart", "restart, to change %s", paths);
    else if (*paths)
        effects_add(effects, edited, "AwaitRestart", "wait for a manual restart, to change %s",
                    paths);
}

void machine_dry_run_effects(DryRunEffects *effects, const json_t *edited)
{
    if (json_at(edited, "status.run") && !object_is_paused(edited))
        add_run_effects(effects, edited, json_at(edited, "status.run"));
    add_detach_effects(effects, edited);
}
