#include "agent/controllers/vm/dry_run.h"

#include "model/sizing.h"
#include "vm/settings.h"

static void forecast_detached_disks(Forecast *forecast, const json_t *edited)
{
    json_t *stored = forecast_find(forecast, edited, KIND_VM, object_name(edited)), *reference;
    size_t i;
    json_array_foreach (json_at(stored, "spec.blockDeviceRefs"), i, reference) {
        json_t *disk = forecast_find(forecast, edited, KIND_DISK, json_text_at(reference, "name"));
        if (disk && object_kind(reference)->id == KIND_DISK &&
            !object_find_device(json_at(edited, "spec.blockDeviceRefs"), reference))
            forecast_add(forecast, disk, "Detach",
                         "be detached from virtualmachine/%s, and keep its data",
                         object_name(edited));
    }
}

static void forecast_run(Forecast *forecast, const json_t *edited, const json_t *run)
{
    json_t *class = forecast_find(forecast, edited, KIND_VM_CLASS, sizing_class_name(edited));
    g_autoptr(json_t) wanted = settings_of(edited, class, 0);
    g_auto(SettingsChange) change =
        settings_compare(json_at(run, "settings"), wanted, headroom_read(json_at(run, "headroom")));
    g_autofree char *paths = settings_change_paths(&change);

    if (json_text_is(edited, "spec.runPolicy", "AlwaysOff"))
        forecast_add(forecast, edited, "Stop", "stop");
    else if (*paths && json_text_is(edited, "spec.disruptions.restartApprovalMode", "Automatic"))
        forecast_add(forecast, edited, "Restart", "restart, to change %s", paths);
    else if (*paths)
        forecast_add(forecast, edited, "AwaitRestart", "wait for a restart by hand, to change %s",
                     paths);
}

void forecast_machine(Forecast *forecast, const json_t *edited)
{
    if (json_at(edited, "status.run") && !object_is_paused(edited))
        forecast_run(forecast, edited, json_at(edited, "status.run"));
    forecast_detached_disks(forecast, edited);
}
