/* The VirtualMachine reconciler, which sets the order of the steps in a reconcile. */
#include "agent/controllers/network/address.h"
#include "agent/controllers/vm/autoscale.h"
#include "agent/controllers/vm/change.h"
#include "agent/controllers/vm/drift.h"
#include "agent/controllers/vm/dry_run.h"
#include "agent/controllers/vm/files.h"
#include "agent/controllers/vm/hotplug.h"
#include "agent/controllers/vm/operation_progress.h"
#include "agent/controllers/vm/power.h"
#include "agent/controllers/vm/reconcilers.h"
#include "agent/controllers/vm/run.h"
#include "agent/controllers/vm/status.h"
#include "agent/host/hypervisor.h"
#include "model/sizing.h"

enum {
    /* No event reports a guest's address on a Linux bridge, so it is polled every 1 to 16 s. */
    MAX_ADDRESS_FAILURES = 4,
};

static void end_device_step(ReconcileContext *ctx)
{
    const Job *finished = ctx->task->finished;
    const MachineJob *job = finished ? finished->data : NULL;
    if (job)
        devices_end_step(ctx, &job->devices, job->step, finished->error);
}

static void handle_job_result(Machine *machine, Job *finished)
{
    MachineJob *job = finished->data;
    MachineCache *cache = machine->cache;
    Backoff *backoff = &machine->ctx->task->backoff;
    if (job->observed) {
        domain_info_clear(&cache->info);
        cache->info = job->info;
        job->info = (DomainInfo){ 0 };
        cache->has_info = TRUE;
    } else {
        cache->stale = TRUE;
    }

    machine_collect_file_check(machine, job);

    gboolean is_start = job->step == POWER_START && job->observed;
    if (is_start && !finished->error && cache->info.state == DOMAIN_OFF)
        machine->status->run.confirmed = TRUE;
    if (is_start && finished->error && cache->info.state == DOMAIN_OFF)
        backoff_fail(&cache->start_backoff, finished->error->message);
    gboolean is_plug = job->attachment && job->observed;
    if (is_plug)
        machine_end_plug(machine, job, finished->error);
    gboolean is_handled =
        is_start || is_plug ||
        (job->step == POWER_RESIZE && machine_end_resize(machine, job, finished->error));

    /* A successful refresh between two failed removals must not reset their back-off. */
    if (finished->error && !is_handled)
        backoff_fail(backoff, finished->error->message);
    else if (job->step != POWER_WAIT || !object_is_deleting(machine->vm))
        backoff_reset(backoff);
}

/* No event reports an address on a Linux bridge, or the failure of a start outside the agent. */
static gboolean needs_polling(const Machine *machine)
{
    const DomainInfo *info = &machine->cache->info;
    return info->state == DOMAIN_STARTING ||
           (info->state == DOMAIN_RUNNING && !info->address && !machine->status->ip_address &&
            !machine->status->reserved_address);
}

static gboolean needs_refresh(Machine *machine)
{
    MachineCache *cache = machine->cache;
    return cache->stale || machine_cpu_sample_is_due(machine) ||
           (needs_polling(machine) &&
            task_retry_is_due(machine->ctx->task, &cache->address_backoff, MAX_ADDRESS_FAILURES));
}

static void start_next_job(Machine *machine, MachineInputs *inputs, gboolean is_fresh)
{
    ReconcileContext *ctx = machine->ctx;
    gboolean outage = ctx->host->hypervisor->outage.cause != NULL;
    if (is_fresh)
        machine_release_resources(machine, &inputs->resources, inputs->blocker != NULL);

    if (is_fresh && !outage && reconcile_may_act(ctx))
        machine_take_power_step(machine, inputs);
    else if (is_fresh || outage || ctx->task->backoff.cause)
        allocator_leave_queue(machine->status);

    if (is_fresh || ctx->task->backoff.cause)
        allocator_mark_refreshed(ctx->host->allocator, ctx->task->key);
    machine_sync_files(machine, &inputs->devices);
    if (outage || !task_may_start_job(ctx->task) ||
        !(machine->needs_file_check || needs_refresh(machine)))
        return;
    MachineJob *job = machine_new_job(machine, POWER_WAIT);
    if (machine->needs_file_check)
        job->needed_files =
            machine_list_needed_files(machine, inputs->settings.requested, &inputs->devices);
    machine_job_start(ctx->task, job);
}

static void advance(ReconcileContext *ctx, gboolean is_removed)
{
    Task *task = ctx->task;
    MachineCache *cache = machine_cache_of(task);
    Machine machine = { ctx, ctx->vm, &ctx->vm->status, cache, is_removed };
    if (!object_is_observed(ctx->stored))
        machine_reset_failures(&machine);
    if (task->finished)
        handle_job_result(&machine, task->finished);
    if (!vm_is_provisioned(ctx->vm)) {
        cache->has_info = TRUE;
        cache->stale = FALSE;
    }

    gboolean is_fresh = !cache->stale && !task->job;
    machine_sync_domain(&machine);
    if (task->finished && ((MachineJob *)task->finished->data)->observed && !is_removed)
        machine_check_drift(&machine);
    machine_sync_operation(&machine, is_fresh);

    g_auto(MachineInputs) inputs = { 0 };
    machine_resolve(&machine, &inputs);
    start_next_job(&machine, &inputs, is_fresh);
    machine_report(&machine, &inputs);
    reconcile_add_status(ctx);
    machine_release_start_slot(&machine);
}

static void reconcile_machine(ReconcileContext *ctx)
{
    end_device_step(ctx);
    advance(ctx, FALSE);
}

static gboolean clean_up_machine(ReconcileContext *ctx)
{
    const Job *finished = ctx->task->finished;
    end_device_step(ctx);
    if (!vm_is_provisioned(ctx->vm) ||
        (finished && !finished->error && ((MachineJob *)finished->data)->step == POWER_REMOVE))
        return TRUE;
    advance(ctx, TRUE);
    return FALSE;
}

static void admit_machine(const AdmissionContext *ctx, const Vm *before, const Vm *after,
                          Problems *problems)
{
    if (!before)
        hypervisor_warn_of_emulation(ctx->host->hypervisor, problems);
    address_admit_name(ctx->runtime, before, after, problems);

    /* A size that the class no longer allows must not block other edits. */
    const VmClass *class =
        as_vm_class(store_find(ctx->runtime->store, KIND_VM_CLASS, NULL, sizing_class_name(after)));
    g_autofree char *old_mismatch = before ? sizing_mismatch(before, class) : NULL;
    g_autofree char *new_mismatch = sizing_mismatch(after, class);
    if (g_strcmp0(old_mismatch, new_mismatch) != 0 ||
        g_strcmp0(OR_EMPTY(before)->spec.virtual_machine_class_name,
                  after->spec.virtual_machine_class_name) != 0)
        sizing_check(after, class, SEVERITY_ERROR, problems);
}

const Reconciler machine_reconciler = {
    .link = machine_link,
    .admit = admit_machine,
    .dry_run_effects = machine_dry_run_effects,
    .reconcile = reconcile_machine,
    .clean_up = clean_up_machine,
};
