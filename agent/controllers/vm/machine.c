/* VirtualMachine: the order of a pass. */
#include "agent/controllers/network/address.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/dry_run.h"
#include "agent/controllers/vm/reconcilers.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "model/sizing.h"

enum {
    /* Nothing tells of a guest's address on a bridge, so it is asked for every 1 to 16 s. */
    MAX_ADDRESS_FAILURES = 4,
};

static void memory_free(gpointer data)
{
    MachineCache *memory = data;
    domain_info_clear(&memory->info);
    backoff_reset(&memory->start_backoff);
    backoff_reset(&memory->address_backoff);
    backoff_reset(&memory->button_backoff);
    backoff_reset(&memory->resume_backoff);
    backoff_reset(&memory->plug_backoff);
    g_free(memory);
}

MachineCache *machine_cache_of(Task *task)
{
    if (!task->cache) {
        MachineCache *memory = g_new0(MachineCache, 1);
        memory->stale = TRUE;
        task->cache = memory;
        task->free_cache = memory_free;
    }
    return task->cache;
}

static void machine_pass_clear(MachineContext *machine)
{
    json_decref(machine->devices);
    json_decref(machine->blocker);
    json_decref(machine->eviction);
    json_decref(machine->gpu_classes);
    json_decref(machine->requested);
    settings_change_clear(&machine->change);
    gpu_plan_clear(&machine->gpus);
    g_clear_pointer(&machine->gpu_host, gpu_host_free);
    g_clear_pointer(&machine->victims, g_ptr_array_unref);
    g_clear_pointer(&machine->userdata, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MachineContext, machine_pass_clear)

/* Nothing is made before the MAC is stored. */
static gboolean is_unmade(const ReconcileContext *ctx)
{
    return !json_at(ctx->status, "macAddress");
}

static void end_handover(ReconcileContext *ctx)
{
    const Job *finished = ctx->task->finished;
    const MachineJob *job = finished ? finished->data : NULL;
    if (!job || !job->binding)
        return;
    gpu_pool_end_binding(ctx->agent->gpus, job->binding);
    if (job->step == POWER_RETURN_GPUS && !finished->error)
        json_put(ctx->status, "returningGPUs", NULL);
}

static void take_result(MachineContext *machine, Job *finished)
{
    MachineJob *job = finished->data;
    MachineCache *memory = machine->cache;
    Backoff *backoff = &machine->ctx->task->backoff;
    if (job->observed) {
        domain_info_clear(&memory->info);
        memory->info = job->info;
        job->info = (DomainInfo){ 0 };
        memory->has_info = TRUE;
    } else {
        memory->stale = TRUE;
    }

    machine_collect_file_check(machine, job);

    gboolean is_start = job->step == POWER_START && job->observed;
    if (is_start && !finished->error && memory->info.state == DOMAIN_OFF)
        json_put(machine->status, "run.confirmed", json_true());
    if (is_start && finished->error && memory->info.state == DOMAIN_OFF)
        backoff_fail(&memory->start_backoff, finished->error->message);
    gboolean is_plug = job->attachment && job->observed;
    if (is_plug)
        machine_end_plug(machine, job, finished->error);
    gboolean is_settled =
        is_start || is_plug ||
        (job->step == POWER_RESIZE && machine_end_resize(machine, job, finished->error));

    /* A look that succeeds between two failed removals must not shorten their delay. */
    if (finished->error && !is_settled)
        backoff_fail(backoff, finished->error->message);
    else if (job->step != POWER_WAIT || !object_is_deleting(machine->ctx->object))
        backoff_reset(backoff);
}

MachineJob *machine_new_job(MachineContext *machine, PowerStep step)
{
    const Agent *agent = machine->ctx->agent;
    const char *uuid = object_uid(machine->ctx->object);
    MachineJob *job = g_new(MachineJob, 1);
    *job = (MachineJob){
        .step = step,
        .uri = agent->config->libvirt_uri,
        .network = &agent->hypervisor->network,
        .uuid = g_strdup(uuid),
        .dir = config_machine_dir(agent->config, uuid),
        .mac = g_strdup(json_text_at(machine->status, "macAddress")),
        .address = g_strdup(json_text_at(machine->status, "reservedAddress")),
        .domain_name = plan_domain_name(machine->ctx->object),
        .measures = machine_is_autoscaled(machine),
    };
    if (step == POWER_WAIT && !object_is_paused(machine->ctx->object)) {
        job->guest_agent_is_new =
            json_at(machine->status, "run") &&
            (!machine->cache->has_info || machine->cache->events & DOMAIN_EVENT_AGENT_CONNECTED);
        machine->cache->events &= ~DOMAIN_EVENT_AGENT_CONNECTED;
    }
    machine->cache->stale = FALSE;
    return job;
}

/* No event tells of an address on a bridge, or of someone else's start that has failed. */
static gboolean awaits_silent_change(const MachineContext *machine)
{
    const DomainInfo *info = &machine->cache->info;
    return info->state == DOMAIN_STARTING ||
           (info->state == DOMAIN_RUNNING && !info->address &&
            !json_at(machine->status, "ipAddress") && !json_at(machine->status, "reservedAddress"));
}

static gboolean needs_a_look(MachineContext *machine)
{
    MachineCache *memory = machine->cache;
    return memory->stale || machine_cpu_sample_is_due(machine) ||
           (awaits_silent_change(machine) &&
            task_retry_is_due(machine->ctx->task, &memory->address_backoff, MAX_ADDRESS_FAILURES));
}

static void act(MachineContext *machine, gboolean is_fresh, gboolean deleting)
{
    ReconcileContext *ctx = machine->ctx;
    gboolean outage = ctx->agent->hypervisor->outage.cause != NULL;
    if (is_fresh)
        machine_release_resources(machine);

    if (is_fresh && !outage && reconcile_may_act(ctx)) {
        machine_claim_named_address(machine);
        machine_take_power_step(machine, deleting);
    } else if (is_fresh || outage || ctx->task->backoff.cause) {
        allocator_leave_queue(machine->status);
    }

    if (is_fresh || ctx->task->backoff.cause)
        allocator_mark_refreshed(ctx->agent->allocator, ctx->task->key);
    machine_sync_files(machine);
    if (outage || !task_may_start_job(ctx->task) ||
        !(machine->needs_file_check || needs_a_look(machine)))
        return;
    MachineJob *job = machine_new_job(machine, POWER_WAIT);
    job->needed_files = machine->needs_file_check ? machine_list_needed_files(machine) : NULL;
    machine_job_start(ctx->task, job);
}

static void advance(ReconcileContext *ctx, gboolean deleting)
{
    Task *task = ctx->task;
    MachineCache *memory = machine_cache_of(task);
    g_auto(MachineContext) machine = { ctx, ctx->status, memory };
    if (!object_is_observed(ctx->object))
        machine_reset_failures(&machine);
    if (task->finished)
        take_result(&machine, task->finished);
    if (is_unmade(ctx)) {
        memory->has_info = TRUE;
        memory->stale = FALSE;
    }

    gboolean is_fresh = !memory->stale && !task->job;
    machine_sync_domain(&machine);
    if (task->finished && ((MachineJob *)task->finished->data)->observed && !deleting)
        machine_check_drift(&machine);
    machine_sync_operation(&machine, is_fresh);

    machine_find_inputs(&machine);
    act(&machine, is_fresh, deleting);
    machine_report(&machine);
    reconcile_add_status(ctx);
    machine_release_start_slot(&machine);
}

static void reconcile_machine(ReconcileContext *ctx)
{
    end_handover(ctx);
    advance(ctx, FALSE);
}

static gboolean clean_up_machine(ReconcileContext *ctx)
{
    const Job *finished = ctx->task->finished;
    end_handover(ctx);
    if (is_unmade(ctx) ||
        (finished && !finished->error && ((MachineJob *)finished->data)->step == POWER_REMOVE))
        return TRUE;
    advance(ctx, TRUE);
    return FALSE;
}

static void admit_machine(const Agent *agent, const json_t *before, const json_t *after,
                          Problems *problems)
{
    if (!before)
        hypervisor_warn_of_emulation(agent->hypervisor, problems);
    address_admit_name(agent, before, after, problems);

    /* A size that its class has come to forbid must not stand in the way of other edits. */
    json_t *class = store_find(agent->store, KIND_VM_CLASS, NULL, sizing_class_name(after));
    g_autofree char *had = before ? sizing_mismatch(before, class) : NULL;
    g_autofree char *has = sizing_mismatch(after, class);
    if (g_strcmp0(had, has) != 0 || !json_same_at(before, after, "spec.virtualMachineClassName"))
        sizing_check(after, class, SEVERITY_ERROR, problems);
}

const Reconciler machine_reconciler = {
    .link = machine_link,
    .admit = admit_machine,
    .dry_run_effects = machine_dry_run_effects,
    .reconcile = reconcile_machine,
    .clean_up = clean_up_machine,
};
