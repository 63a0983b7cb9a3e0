#include "agent/controllers/vm/power.h"

#include "agent/controllers/storage/disk.h"
#include "agent/controllers/vm/change.h"
#include "agent/controllers/vm/drift.h"
#include "agent/controllers/vm/files.h"
#include "agent/controllers/vm/hotplug.h"
#include "agent/controllers/vm/operation_progress.h"
#include "agent/controllers/vm/plan.h"
#include "agent/controllers/vm/run.h"
#include "agent/host/hypervisor.h"
#include "agent/host/shutdown.h"
#include "base/clock.h"

enum {
    /* The power button is pressed repeatedly: a guest misses it until its driver is loaded. */
    MAX_BUTTON_FAILURES = 2,
    /* No event reports that a full disk has free space, so the guest is resumed every 1 to 32 s. */
    MAX_RESUME_FAILURES = 5,
};

static void start(Machine *machine, MachineInputs *inputs)
{
    ReconcileContext *ctx = machine->ctx;
    VmStatus *status = machine->status;
    const Settings *settings = inputs->settings.wanted;
    if (!ctx->host->hypervisor->support ||
        task_is_backing_off(ctx->task, &machine->cache->start_backoff))
        return;
    /* The VM holds its resources, so it has no other blocker. */
    inputs->blocker = devices_claim_for_start(&inputs->devices);
    if (inputs->blocker)
        return;

    machine_begin_run(machine, settings);
    MachineJob *job = machine_new_job(machine, POWER_START);
    job->plan = machine_build_plan(machine, settings);
    devices_plan(&inputs->devices, job->plan);
    if (settings->dedicated_cores)
        machine_plan_dedicate_cpus(job->plan, ctx->host, &status->run);
    typed_set(&status->run.headroom, &job->plan->headroom);
    typed_set(&status->pci_slots, &job->plan->pci_slots);
    job->devices = devices_begin_step(&inputs->devices, POWER_START);
    machine_job_start(ctx->task, job);
}

static void undefine(Machine *machine, Devices *devices, PowerStep step)
{
    machine_forget_definition(machine);
    MachineJob *job = machine_new_job(machine, step);
    if (step != POWER_UNDEFINE)
        job->devices = devices_begin_step(devices, step);
    machine_job_start(machine->ctx->task, job);
}

static void stop(Machine *machine, PowerStep step, const PowerInputs *inputs)
{
    Task *task = machine->ctx->task;
    gint64 requested_s = inputs->stop_requested_s ? inputs->stop_requested_s : inputs->now_s;
    if (inputs->state != DOMAIN_PANICKED)
        text_take(&machine->status->run.stop_requested_at, clock_format(requested_s));
    if (step == POWER_FORCE_OFF)
        machine->status->run.stop_forced = TRUE;

    if (step == POWER_FORCE_OFF ||
        task_retry_is_due(task, &machine->cache->button_backoff, MAX_BUTTON_FAILURES))
        machine_job_start(task, machine_new_job(machine, step));
    else
        task_requeue_after(task, requested_s + inputs->grace_s - inputs->now_s);
}

/* A graceful shutdown is unnecessary if every disk of the guest is about to be deleted. */
static gboolean loses_every_disk(const Machine *machine)
{
    size_t disks = 0;
    list_foreach (claim, &machine->status->block_device_refs) {
        if (claim->kind->id != KIND_DISK)
            continue;
        const Volume *disk = as_volume(reconcile_find(machine->ctx, KIND_DISK, claim->name));
        g_autofree char *key = object_key(disk);
        /* A pending snapshot or copy also holds the disk. */
        if (!object_is_deleting(disk) ||
            relations_is_taken(machine->ctx->runtime->relations, key, machine->ctx->task->key) ||
            disk->metadata.finalizers.len || object_is_paused(disk) ||
            disk_is_retained_on_deletion(machine->ctx->runtime, disk))
            return FALSE;
        disks++;
    }
    return disks > 0;
}

static PowerInputs collect_power_inputs(const Machine *machine)
{
    gboolean immediately =
        machine_is_forced(machine) || (machine->is_removed && loses_every_disk(machine));
    return (PowerInputs){
        .policy = machine->vm->spec.run_policy,
        .override = machine_power_override(machine),
        .state = machine->cache->info.state,
        .deleting = machine->is_removed,
        .returning_gpus = machine->status->returning_gpus.len > 0,
        .must_stop = machine->status->run.stop_cause != NULL,
        .stop_requested_s = MIN(clock_parse(machine->status->run.stop_requested_at), clock_now_s()),
        .grace_s = immediately ? 0 : machine->vm->spec.termination_grace_period_seconds,
        .now_s = clock_now_s(),
    };
}

/* A host shutdown ends QEMU anyway, so a graceful stop is better even if a file is lost. */
static void evict(Machine *machine, const Blocker *eviction)
{
    if (shutdown_is_in_progress(machine->ctx->host) || machine_may_be_stopped(machine))
        machine_request_restart(machine, eviction->message);
}

/* A panicked guest's QEMU still has the disks open, and may have the only copy of a lost file. */
static gboolean keeps_panicked_guest(Machine *machine)
{
    return machine->cache->info.state == DOMAIN_PANICKED && !machine->is_removed &&
           !shutdown_is_in_progress(machine->ctx->host) && !machine_may_be_stopped(machine);
}

static void apply_change(Machine *machine, MachineInputs *inputs)
{
    const SettingsChange *change = &inputs->settings.change;
    if (inputs->resources.next == inputs->settings.wanted)
        machine_restart_for_change(machine, change);
    else if (machine->cache->info.state == DOMAIN_RUNNING)
        machine_resize(machine, change->live, &inputs->devices.of[DEVICE_DISK]);
}

void machine_take_power_step(Machine *machine, MachineInputs *inputs)
{
    Task *task = machine->ctx->task;
    MachineCache *cache = machine->cache;
    ClaimFlags claims = devices_claim(&inputs->devices);
    inputs->awaits_devices = (claims & CLAIM_PENDING) != 0;
    gboolean has_resources = machine_claim_resources(
        machine, &inputs->resources, inputs->blocker != NULL, inputs->awaits_devices);

    if (claims & CLAIM_NEEDS_UNDEFINE)
        undefine(machine, &inputs->devices, POWER_UNDEFINE);
    else if (cache->info.state >= DOMAIN_RUNNING && inputs->eviction)
        evict(machine, inputs->eviction);
    else if (cache->info.state >= DOMAIN_RUNNING && has_resources)
        apply_change(machine, inputs);
    if (task->job || keeps_panicked_guest(machine))
        return;

    PowerInputs power = collect_power_inputs(machine);
    PowerStep step = power_next_step(&power);
    if (step == POWER_START && has_resources)
        start(machine, inputs);
    else if (step == POWER_REMOVE || step == POWER_RETURN_GPUS)
        undefine(machine, &inputs->devices, step);
    else if (step == POWER_ASK_TO_STOP || step == POWER_FORCE_OFF)
        stop(machine, step, &power);
    else if (cache->info.io_error &&
             task_retry_is_due(task, &cache->resume_backoff, MAX_RESUME_FAILURES))
        machine_job_start(task, machine_new_job(machine, POWER_RESUME));
    if (!task->job && step == POWER_WAIT && cache->info.state >= DOMAIN_RUNNING)
        machine_plug_next(machine, inputs->settings.current);
}
