/* The VirtualMachine reconciler, which sets the order of the steps in a reconcile. */
#include "agent/controllers/network/address.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/dry_run.h"
#include "agent/controllers/vm/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "model/sizing.h"

enum {
    /* No event reports a guest's address on a Linux bridge, so it is polled every 1 to 16 s. */
    MAX_ADDRESS_FAILURES = 4,
};

static void cache_free(gpointer data)
{
    MachineCache *cache = data;
    domain_info_clear(&cache->info);
    backoff_reset(&cache->start_backoff);
    backoff_reset(&cache->address_backoff);
    backoff_reset(&cache->button_backoff);
    backoff_reset(&cache->resume_backoff);
    backoff_reset(&cache->plug_backoff);
    g_free(cache);
}

MachineCache *machine_cache_of(Task *task)
{
    if (!task->cache) {
        MachineCache *cache = g_new0(MachineCache, 1);
        cache->stale = TRUE;
        task->cache = cache;
        task->free_cache = cache_free;
    }
    return task->cache;
}

static void machine_context_clear(MachineContext *machine)
{
    g_clear_pointer(&machine->devices, g_ptr_array_unref);
    typed_free(machine->blocker);
    typed_free(machine->eviction);
    g_clear_pointer(&machine->gpu_classes, g_ptr_array_unref);
    typed_free(machine->requested);
    settings_change_clear(&machine->change);
    gpu_plan_clear(&machine->gpus);
    g_clear_pointer(&machine->gpu_host, gpu_host_free);
    g_clear_pointer(&machine->victims, g_ptr_array_unref);
    g_clear_pointer(&machine->userdata, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MachineContext, machine_context_clear)

static void end_vfio_binding(ReconcileContext *ctx)
{
    const Job *finished = ctx->task->finished;
    const MachineJob *job = finished ? finished->data : NULL;
    if (!job || !job->binding)
        return;
    gpu_pool_end_binding(ctx->host->gpus, job->binding);
    if (job->step == POWER_RETURN_GPUS && !finished->error)
        typed_clear(&ctx->vm->status.returning_gpus);
}

static void handle_job_result(MachineContext *machine, Job *finished)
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

MachineJob *machine_new_job(MachineContext *machine, PowerStep step)
{
    const HostState *host = machine->ctx->host;
    const char *uuid = object_uid(machine->vm);
    MachineJob *job = g_new(MachineJob, 1);
    *job = (MachineJob){
        .step = step,
        .uri = host->runtime->config->libvirt_uri,
        .network = &host->hypervisor->network,
        .uuid = g_strdup(uuid),
        .dir = config_machine_dir(host->runtime->config, uuid),
        .mac = g_strdup(machine->status->mac_address),
        .address = g_strdup(machine->status->reserved_address),
        .domain_name = plan_domain_name(machine->vm),
        .measures_cpu = machine_is_autoscaled(machine),
    };
    if (step == POWER_WAIT && !object_is_paused(machine->vm)) {
        job->guest_agent_is_new = typed_is_set(&machine->status->run) &&
                                  (!machine->cache->has_info ||
                                   machine->cache->events & DOMAIN_EVENT_GUEST_AGENT_CONNECTED);
        machine->cache->events &= ~DOMAIN_EVENT_GUEST_AGENT_CONNECTED;
    }
    machine->cache->stale = FALSE;
    return job;
}

/* No event reports an address on a Linux bridge, or the failure of a start outside the agent. */
static gboolean needs_polling(const MachineContext *machine)
{
    const DomainInfo *info = &machine->cache->info;
    return info->state == DOMAIN_STARTING ||
           (info->state == DOMAIN_RUNNING && !info->address && !machine->status->ip_address &&
            !machine->status->reserved_address);
}

static gboolean needs_refresh(MachineContext *machine)
{
    MachineCache *cache = machine->cache;
    return cache->stale || machine_cpu_sample_is_due(machine) ||
           (needs_polling(machine) &&
            task_retry_is_due(machine->ctx->task, &cache->address_backoff, MAX_ADDRESS_FAILURES));
}

static void start_next_job(MachineContext *machine, gboolean is_fresh, gboolean deleting)
{
    ReconcileContext *ctx = machine->ctx;
    gboolean outage = ctx->host->hypervisor->outage.cause != NULL;
    if (is_fresh)
        machine_release_resources(machine);

    if (is_fresh && !outage && reconcile_may_act(ctx)) {
        machine_claim_named_address(machine);
        machine_take_power_step(machine, deleting);
    } else if (is_fresh || outage || ctx->task->backoff.cause) {
        allocator_leave_queue(machine->status);
    }

    if (is_fresh || ctx->task->backoff.cause)
        allocator_mark_refreshed(ctx->host->allocator, ctx->task->key);
    machine_sync_files(machine);
    if (outage || !task_may_start_job(ctx->task) ||
        !(machine->needs_file_check || needs_refresh(machine)))
        return;
    MachineJob *job = machine_new_job(machine, POWER_WAIT);
    job->needed_files = machine->needs_file_check ? machine_list_needed_files(machine) : NULL;
    machine_job_start(ctx->task, job);
}

static void advance(ReconcileContext *ctx, gboolean deleting)
{
    Task *task = ctx->task;
    MachineCache *cache = machine_cache_of(task);
    g_auto(MachineContext) machine = { ctx, ctx->vm, &ctx->vm->status, cache };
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
    if (task->finished && ((MachineJob *)task->finished->data)->observed && !deleting)
        machine_check_drift(&machine);
    machine_sync_operation(&machine, is_fresh);

    machine_find_inputs(&machine);
    start_next_job(&machine, is_fresh, deleting);
    machine_report(&machine);
    reconcile_add_status(ctx);
    machine_release_start_slot(&machine);
}

static void reconcile_machine(ReconcileContext *ctx)
{
    end_vfio_binding(ctx);
    advance(ctx, FALSE);
}

static gboolean clean_up_machine(ReconcileContext *ctx)
{
    const Job *finished = ctx->task->finished;
    end_vfio_binding(ctx);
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
