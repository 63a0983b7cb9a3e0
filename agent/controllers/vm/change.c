/* Applies spec changes to a running VM, either live or by a restart. */
#include "agent/controllers/network/address.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/plan.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/events.h"

gboolean machine_restarts_automatically(const MachineContext *machine)
{
    return machine->vm->spec.disruptions.restart_approval_mode == APPROVAL_MODE_AUTOMATIC;
}

const Settings *machine_current_settings(const MachineContext *machine)
{
    const Settings *running = &machine->status->run.settings;
    return typed_is_set(running) ? running : machine->requested;
}

/* A run started outside the agent has no settings, but the domain's metadata has their hash. */
static void adopt_settings(MachineContext *machine)
{
    g_autofree char *hash = settings_digest(machine->wanted);
    if (g_strcmp0(hash, machine->cache->info.settings_digest) == 0)
        typed_set(&machine->status->run.settings, machine->wanted);
}

/* A size increase that waits for capacity must not block a start after a crash or a restart. */
static void fall_back_to_last_size(MachineContext *machine)
{
    const Settings *last = &machine->status->last_stop.settings;
    if (!typed_is_set(last) || !typed_is_set(&machine->status->allocated) ||
        last->dedicated_cores != machine->requested->dedicated_cores ||
        g_strcmp0(last->hugepages, machine->requested->hugepages) != 0 ||
        machine_check_allocation(machine, machine->requested).decision != ALLOCATION_INSUFFICIENT)
        return;

    g_autoptr(Settings) smaller = typed_dup(machine->requested);
    typed_set(&smaller->cpu, &last->cpu);
    typed_set(&smaller->memory, &last->memory);
    if (machine_check_allocation(machine, smaller).decision != ALLOCATION_INSUFFICIENT)
        typed_set(machine->requested, smaller);
}

void machine_find_change(MachineContext *machine)
{
    machine->requested = settings_of(machine->vm, machine->vm_class, machine_autoscale(machine));
    machine->wanted = machine->has_allowed_size ? machine->requested : NULL;
    if (machine->wanted && !machine_is_active(machine))
        fall_back_to_last_size(machine);
    if (!machine->wanted || !typed_is_set(&machine->status->run))
        return;

    if (!typed_is_set(&machine->status->run.settings))
        adopt_settings(machine);
    machine->change = settings_compare(&machine->status->run.settings, machine->wanted,
                                       &machine->status->run.headroom);
    address_compare(machine->ctx->runtime, as_vm(machine->ctx->stored), &machine->change);
}

MachinePlan *machine_build_plan(const MachineContext *machine, const Settings *settings,
                                const GPtrArray *devices)
{
    const HostState *host = machine->ctx->host;
    return machine_plan(host->runtime, !host->hypervisor->kvm_blocker, machine->vm, settings,
                        devices);
}

static void resize(MachineContext *machine)
{
    const Settings *settings = machine->change.live;
    gboolean adds_disks = !typed_equal(&settings->block_device_refs,
                                       &machine->status->run.settings.block_device_refs);

    MachineJob *job = machine_new_job(machine, POWER_RESIZE);
    job->settings = typed_dup(settings);
    job->plan = machine_build_plan(machine, settings, adds_disks ? machine->devices : NULL);
    for (guint i = 0; i < job->plan->disks->len; i++)
        g_array_index(job->plan->disks, PlanDisk, i).index =
            machine_claim_plugged_device(machine, machine->devices->pdata[i]);
    machine_forget_live_domain(machine);
    machine_job_start(machine->ctx->task, job);
}

void machine_apply_change(MachineContext *machine)
{
    if (machine->next == machine->wanted) {
        if (!machine_may_be_stopped(machine))
            return;
        g_autofree char *paths = settings_change_paths(&machine->change);
        g_autofree char *cause = g_strconcat("it restarts to change ", paths, NULL);
        machine_request_restart(machine, cause);
    } else if (machine->cache->info.state == DOMAIN_RUNNING) {
        resize(machine);
    }
}

gboolean machine_end_resize(MachineContext *machine, const MachineJob *job, const GError *error)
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
