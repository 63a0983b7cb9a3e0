#include "agent/controllers/vm/change.h"

#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/drift.h"
#include "agent/controllers/vm/files.h"
#include "agent/controllers/vm/plan.h"
#include "agent/runtime/events.h"

void machine_restart_for_change(Machine *machine, const SettingsChange *change)
{
    if (!machine_may_be_stopped(machine))
        return;
    g_autofree char *paths = settings_change_paths(change);
    g_autofree char *cause = g_strconcat("it restarts to change ", paths, NULL);
    machine_request_restart(machine, cause);
}

void machine_resize(Machine *machine, const Settings *settings, Device *disks)
{
    MachineJob *job = machine_new_job(machine, POWER_RESIZE);
    job->settings = typed_dup(settings);
    job->plan = machine_build_plan(machine, settings);
    if (!typed_equal(&settings->block_device_refs,
                     &machine->status->run.settings.block_device_refs))
        disk_device_plan_live(disks, job->plan);
    machine_forget_live_domain(machine);
    machine_job_start(machine->ctx->task, job);
}

gboolean machine_end_resize(Machine *machine, const MachineJob *job, const GError *error)
{
    Run *run = &machine->status->run;
    if (!typed_is_set(&run->settings) ||
        (job->observed && machine->cache->info.state != DOMAIN_RUNNING))
        return TRUE;

    if (!error) {
        run->headroom.memory_slots -=
            settings_memory_kib(&run->settings) != settings_memory_kib(job->settings);
        typed_set(&run->settings, job->settings);
        return TRUE;
    }
    /* Without headroom, the failed change becomes one that requires a restart. */
    g_auto(SettingsChange) without_headroom =
        settings_compare(&run->settings, job->settings, &(Headroom){ 0 });
    if (!job->observed || !without_headroom.restart)
        return FALSE;
    typed_clear(&run->headroom);
    events_record(machine->ctx->runtime, machine->vm, TRUE, "LiveChangeFailed", error->message);
    return TRUE;
}
