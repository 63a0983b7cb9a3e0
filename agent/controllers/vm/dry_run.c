#include "agent/controllers/vm/dry_run.h"

#include "agent/controllers/vm/devices/devices.h"
#include "model/block_devices.h"
#include "model/sizing.h"
#include "vm/settings.h"

static void add_detach_effects(DryRunEffects *effects, const Vm *edited)
{
    const Vm *stored = as_vm(effects_find_object(effects, edited, KIND_VM, object_name(edited)));
    list_foreach (reference, &OR_EMPTY(stored)->spec.block_device_refs) {
        const Object *disk = effects_find_object(effects, edited, KIND_DISK, reference->name);
        if (disk && reference->kind->id == KIND_DISK &&
            !vm_spec_has_device(edited, reference->kind, reference->name))
            effects_add(effects, disk, "Detach",
                        "be detached from virtualmachine/%s, and keep its data",
                        object_name(edited));
    }
}

static void add_run_effects(DryRunEffects *effects, const Vm *edited)
{
    const Run *run = &edited->status.run;
    const VmClass *class =
        as_vm_class(effects_find_object(effects, edited, KIND_VM_CLASS, sizing_class_name(edited)));
    g_autoptr(Settings) wanted = settings_of(edited, class, 0);
    g_auto(SettingsChange) change = settings_compare(&run->settings, wanted, &run->headroom);
    devices_compare(effects->runtime, edited, &change);
    g_autofree char *paths = settings_change_paths(&change);

    if (edited->spec.run_policy == RUN_POLICY_ALWAYS_OFF)
        effects_add(effects, edited, "Stop", "stop");
    else if (*paths && edited->spec.disruptions.restart_approval_mode == APPROVAL_MODE_AUTOMATIC)
        effects_add(effects, edited, "Restart", "restart, to change %s", paths);
    else if (*paths)
        effects_add(effects, edited, "AwaitRestart", "wait for a manual restart, to change %s",
                    paths);
}

void machine_dry_run_effects(DryRunEffects *effects, const Vm *edited)
{
    if (typed_is_set(&edited->status.run) && !object_is_paused(edited))
        add_run_effects(effects, edited);
    add_detach_effects(effects, edited);
}
