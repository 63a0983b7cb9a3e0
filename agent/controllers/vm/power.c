/* Chooses a VM's next power step, claims what the step needs, records it and starts its job. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/plan.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/shutdown.h"
#include "base/clock.h"
#include "model/membership.h"
#include "model/userdata.h"

enum {
    /* The power button is pressed repeatedly: a guest misses it until its driver is loaded. */
    MAX_BUTTON_FAILURES = 2,
    /* No event reports that a full disk has free space, so the guest is resumed every 1 to 32 s. */
    MAX_RESUME_FAILURES = 5,
};

/* Creates a job that returns the VM's GPUs to the host. A start does so only if it fails. */
static MachineJob *new_job_with_gpus(MachineContext *machine, PowerStep step)
{
    MachineJob *job = machine_new_job(machine, step);
    g_autoptr(TextList) addresses = step == POWER_RETURN_GPUS
                                        ? typed_dup(&machine->status->returning_gpus)
                                        : gpu_claims_held(machine->status);
    if (addresses->len) {
        job->binding = gpu_pool_begin_binding(machine->ctx->host->gpus);
        job->returnable_gpus = machine_returnable_gpus(machine, addresses);
    }
    return job;
}

static void start(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    if (!ctx->host->hypervisor->support ||
        task_is_backing_off(ctx->task, &machine->cache->start_backoff) ||
        !machine_claim_address(machine))
        return;

    machine_begin_run(machine);
    MachineJob *job = new_job_with_gpus(machine, POWER_START);
    job->plan = machine_build_plan(machine, machine->wanted, machine->devices);
    machine_plan_attachments(machine, job->plan);
    if (job->binding) {
        plan_set_guest_topology(job->plan, g_steal_pointer(&machine->gpus.guest_topology));
        job->inventory = gpu_inventory_ref(ctx->host->gpus->scan->inventory);
        job->functions = gpu_plan_functions(&machine->gpus);
    }
    if (machine->wanted->dedicated_cores)
        machine_plan_dedicate_cpus(job->plan, ctx->host, &machine->status->run);
    typed_set(&machine->status->run.headroom, &job->plan->headroom);
    typed_set(&machine->status->pci_slots, &job->plan->pci_slots);

    job->host_name = g_strdup(object_name(ctx->object));
    job->userdata = membership_fill_userdata(machine->userdata, machine->vm);
    job->keeps_seed = machine->keeps_seed;
    if (!machine->status->first_user_data_digest)
        text_take(&machine->status->run.user_data_digest, userdata_digest(machine->userdata));
    machine_job_start(ctx->task, job);
}

static void stop(MachineContext *machine, PowerStep step, const PowerInputs *inputs)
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
static gboolean loses_every_disk(const MachineContext *machine)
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

static PowerInputs collect_power_inputs(const MachineContext *machine, gboolean deleting)
{
    gboolean immediately = machine_is_forced(machine) || (deleting && loses_every_disk(machine));
    return (PowerInputs){
        .policy = machine->vm->spec.run_policy,
        .override = machine_power_override(machine),
        .state = machine->cache->info.state,
        .deleting = deleting,
        .returning_gpus = machine->status->returning_gpus.len > 0,
        .must_stop = machine->status->run.stop_cause != NULL,
        .stop_requested_s = MIN(clock_parse(machine->status->run.stop_requested_at), clock_now_s()),
        .grace_s = immediately ? 0 : machine->vm->spec.termination_grace_period_seconds,
        .now_s = clock_now_s(),
    };
}

/* A host shutdown ends QEMU anyway, so a graceful stop is better even if a file is lost. */
static void evict(MachineContext *machine)
{
    if (shutdown_is_in_progress(machine->ctx->host) || machine_may_be_stopped(machine))
        machine_request_restart(machine, machine->eviction->message);
}

/* A panicked guest's QEMU still has the disks open, and may have the only copy of a lost file. */
static gboolean keeps_panicked_guest(MachineContext *machine, gboolean deleting)
{
    return machine->cache->info.state == DOMAIN_PANICKED && !deleting &&
           !shutdown_is_in_progress(machine->ctx->host) && !machine_may_be_stopped(machine);
}

void machine_take_power_step(MachineContext *machine, gboolean deleting)
{
    Task *task = machine->ctx->task;
    MachineCache *cache = machine->cache;
    if (cache->info.state == DOMAIN_OFF && !deleting)
        machine_claim_devices(machine);
    if (cache->info.state != DOMAIN_STARTING)
        machine_claim_attachments(machine);
    machine->awaits_gpus = !deleting && !machine_claim_gpus(machine);
    gboolean has_resources = machine_claim_resources(machine);

    if (cache->info.state >= DOMAIN_RUNNING && machine->eviction)
        evict(machine);
    else if (cache->info.state >= DOMAIN_RUNNING && has_resources)
        machine_apply_change(machine);
    if (task->job || keeps_panicked_guest(machine, deleting))
        return;

    PowerInputs inputs = collect_power_inputs(machine, deleting);
    PowerStep step = power_next_step(&inputs);
    if (step == POWER_START && has_resources) {
        start(machine);
    } else if (step == POWER_REMOVE || step == POWER_RETURN_GPUS) {
        machine_forget_definition(machine);
        machine_job_start(task, new_job_with_gpus(machine, step));
    } else if (step == POWER_ASK_TO_STOP || step == POWER_FORCE_OFF) {
        stop(machine, step, &inputs);
    } else if (cache->info.io_error &&
               task_retry_is_due(task, &cache->resume_backoff, MAX_RESUME_FAILURES)) {
        machine_job_start(task, machine_new_job(machine, POWER_RESUME));
    }
    if (!task->job && step == POWER_WAIT && cache->info.state >= DOMAIN_RUNNING)
        machine_plug_next(machine);
}
