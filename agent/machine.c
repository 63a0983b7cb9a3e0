/* VirtualMachine: look at the domain, choose the next power step, record it, and have it taken. */

#include "agent/machine.h"

#include "agent/gpu_claims.h"
#include "agent/gpu_pool.h"
#include "agent/hypervisor.h"
#include "agent/machine_jobs.h"
#include "agent/machine_pass.h"
#include "base/clock.h"

enum {
    /* A guest misses a press that comes before it has loaded its driver. */
    MOST_BUTTON_FAILURES = 2,
    /* Nothing tells of a guest's address on a bridge, so it is asked for every 1 to 16 s. */
    MOST_ADDRESS_FAILURES = 4,
};

static void memory_free(gpointer data)
{
    MachineMemory *memory = data;
    domain_facts_clear(&memory->facts);
    backoff_reset(&memory->start_backoff);
    backoff_reset(&memory->address_backoff);
    backoff_reset(&memory->button_backoff);
    g_free(memory);
}

static MachineMemory *memory_of(Task *task)
{
    if (!task->memory) {
        MachineMemory *memory = g_new0(MachineMemory, 1);
        memory->stale = TRUE;
        task->memory = memory;
        task->forget = memory_free;
    }
    return task->memory;
}

static void machine_pass_clear(MachinePass *machine)
{
    json_decref(machine->devices);
    json_decref(machine->obstacle);
    gpu_plan_clear(&machine->gpus);
    g_clear_pointer(&machine->userdata, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MachinePass, machine_pass_clear)

/* Nothing is made before the MAC is stored. */
static gboolean is_unmade(const Pass *pass)
{
    return !json_at(pass->status, "macAddress");
}

static void end_handover(Pass *pass)
{
    const Job *finished = pass->task->finished;
    const MachineJob *job = finished ? finished->data : NULL;
    if (!job || !job->handover)
        return;
    gpu_pool_end_handover(pass->agent->gpus, job->handover);
    if (job->step == POWER_RETURN_GPUS && !finished->error)
        json_put(pass->status, "returningGPUs", NULL);
}

static void take_result(MachinePass *machine, Job *finished)
{
    MachineJob *job = finished->data;
    MachineMemory *memory = machine->memory;
    Backoff *backoff = &machine->pass->task->backoff;
    if (job->observed) {
        domain_facts_clear(&memory->facts);
        memory->facts = job->facts;
        job->facts = (DomainFacts){ 0 };
        memory->known = TRUE;
    } else {
        memory->stale = TRUE;
    }

    gboolean is_start = job->step == POWER_START && job->observed;
    if (is_start && !finished->error && memory->facts.state == DOMAIN_OFF)
        json_put(machine->status, "run.confirmed", json_true());
    if (is_start && finished->error && memory->facts.state == DOMAIN_OFF)
        backoff_fail(&memory->start_backoff, finished->error->message);
    /* A look that succeeds between two failed removals must not shorten their delay. */
    if (finished->error && !is_start)
        backoff_fail(backoff, finished->error->message);
    else if (job->step != POWER_WAIT || !object_is_deleting(machine->pass->object))
        backoff_reset(backoff);
}

static MachineJob *new_job(MachinePass *machine, PowerStep step)
{
    const Agent *agent = machine->pass->agent;
    const char *uuid = object_uid(machine->pass->object);
    MachineJob *job = g_new(MachineJob, 1);
    *job = (MachineJob){
        .step = step,
        .uri = agent->config->libvirt_uri,
        .network = &agent->hypervisor->network,
        .uuid = g_strdup(uuid),
        .folder = config_machine_folder(agent->config, uuid),
        .mac = g_strdup(json_text_at(machine->status, "macAddress")),
        .address = g_strdup(json_text_at(machine->status, "reservedAddress")),
    };
    machine->memory->stale = FALSE;
    return job;
}

/* The job gives these functions back. If it is a start, it does so only after a failure. */
static MachineJob *new_job_with_gpus(MachinePass *machine, PowerStep step)
{
    MachineJob *job = new_job(machine, step);
    g_autoptr(json_t) addresses = step == POWER_RETURN_GPUS
                                      ? json_incref(json_at(machine->status, "returningGPUs"))
                                      : gpu_claims_held(machine->status);
    if (json_array_size(addresses)) {
        job->handover = gpu_pool_begin_handover(machine->pass->agent->gpus);
        job->returnable = machine_returnable_gpus(machine, addresses);
    }
    return job;
}

static void start(MachinePass *machine)
{
    Pass *pass = machine->pass;
    if (machine->obstacle || machine->awaits_gpus || !pass->agent->hypervisor->machine_type ||
        task_waits_for(pass->task, &machine->memory->start_backoff) ||
        !machine_claim_address(machine))
        return;
    machine_begin_run(machine);

    MachineJob *job = new_job_with_gpus(machine, POWER_START);
    job->plan = machine_wanted_plan(machine);
    if (job->handover) {
        plan_set_wiring(job->plan, g_steal_pointer(&machine->gpus.wiring));
        job->inventory = gpu_inventory_ref(pass->agent->gpus->survey->inventory);
        job->functions = gpu_plan_functions(&machine->gpus);
    }
    job->host_name = g_strdup(object_name(pass->object));
    job->userdata = g_steal_pointer(&machine->userdata);
    job->keeps_seed = machine->keeps_seed;
    machine_job_start(pass->task, job);
}

/* Whether it is time to try again. Each yes makes the wait for the next one longer. */
static gboolean is_due(Task *task, Backoff *backoff, unsigned most_failures)
{
    if (task_waits_for(task, backoff))
        return FALSE;
    backoff->failures = MIN(backoff->failures, most_failures);
    backoff_fail(backoff, NULL);
    return TRUE;
}

static void stop(MachinePass *machine, PowerStep step, const PowerSituation *situation)
{
    Task *task = machine->pass->task;
    gint64 requested_s =
        situation->stop_requested_s ? situation->stop_requested_s : situation->now_s;
    g_autofree char *requested = clock_format(requested_s);
    json_put_text(machine->status, "run.stopRequestedAt", requested);
    if (step == POWER_FORCE_OFF)
        json_put(machine->status, "run.stopForced", json_true());
    if (step == POWER_FORCE_OFF ||
        is_due(task, &machine->memory->button_backoff, MOST_BUTTON_FAILURES))
        machine_job_start(task, new_job(machine, step));
    else
        task_wake_in(task, requested_s + situation->grace_s - situation->now_s);
}

/* A guest need not shut down in good order if all that it could save is about to go. */
static gboolean loses_every_disk(const MachinePass *machine)
{
    size_t i, disks = 0;
    json_t *claim;
    json_array_foreach (json_at(machine->status, "blockDeviceRefs"), i, claim) {
        if (object_kind(claim)->id != KIND_DISK)
            continue;
        json_t *disk = pass_find(machine->pass, KIND_DISK, json_text_at(claim, "name"));
        if (!object_is_deleting(disk) || json_at(disk, "metadata.finalizers") ||
            object_is_paused(disk))
            return FALSE;
        disks++;
    }
    return disks > 0;
}

static PowerSituation assess(const MachinePass *machine, gboolean deleting)
{
    json_t *vm = machine->pass->object;
    return (PowerSituation){
        .policy = run_policy_parse(json_text_at(vm, "spec.runPolicy")),
        .state = machine->memory->facts.state,
        .deleting = deleting,
        .returning_gpus = json_at(machine->status, "returningGPUs") != NULL,
        .restart_approved = machine_restarts_unasked(machine) && !machine->obstacle &&
                            !machine->awaits_gpus && machine_is_outdated(machine),
        .stopped_this_boot = machine_is_stopped_by_hand(machine),
        .stop_requested_s = clock_parse(json_text_at(machine->status, "run.stopRequestedAt")),
        .grace_s = deleting && loses_every_disk(machine)
                       ? 0
                       : json_integer_at(vm, "spec.terminationGracePeriodSeconds"),
        .now_s = clock_now_s(),
    };
}

static void take_power_step(MachinePass *machine, gboolean deleting)
{
    if (machine->memory->facts.state == DOMAIN_OFF && !deleting)
        machine_claim_devices(machine);
    machine->awaits_gpus = !deleting && !machine_claim_gpus(machine);
    PowerSituation situation = assess(machine, deleting);
    PowerStep step = power_next_step(&situation);
    if (step == POWER_START)
        start(machine);
    else if (step == POWER_REMOVE || step == POWER_RETURN_GPUS)
        machine_job_start(machine->pass->task, new_job_with_gpus(machine, step));
    else if (step != POWER_WAIT)
        stop(machine, step, &situation);
}

/* No event tells of an address on a bridge, or of someone else's start that has failed. */
static gboolean awaits_silent_change(const MachinePass *machine)
{
    const DomainFacts *facts = &machine->memory->facts;
    return facts->state == DOMAIN_STARTING ||
           (facts->state == DOMAIN_RUNNING && !facts->address &&
            !json_at(machine->status, "ipAddress") && !json_at(machine->status, "reservedAddress"));
}

static void advance(Pass *pass, gboolean deleting)
{
    Task *task = pass->task;
    MachineMemory *memory = memory_of(task);
    g_auto(MachinePass) machine = { pass, pass->status, memory };
    if (!object_is_observed(pass->object))
        backoff_reset(&memory->start_backoff);
    if (task->finished)
        take_result(&machine, task->finished);
    if (is_unmade(pass)) {
        memory->known = TRUE;
        memory->stale = FALSE;
    }
    machine_follow_domain(&machine);
    machine_find_inputs(&machine);

    if (!pass->agent->hypervisor->outage.cause) {
        if (!memory->stale && pass_may_act(pass))
            take_power_step(&machine, deleting);
        if (task_is_free(task) &&
            (memory->stale || (awaits_silent_change(&machine) &&
                               is_due(task, &memory->address_backoff, MOST_ADDRESS_FAILURES))))
            machine_job_start(task, new_job(&machine, POWER_WAIT));
    }
    machine_report(&machine);
}

static void reconcile_machine(Pass *pass)
{
    end_handover(pass);
    advance(pass, FALSE);
}

static gboolean clean_up_machine(Pass *pass)
{
    const Job *finished = pass->task->finished;
    end_handover(pass);
    if (is_unmade(pass) ||
        (finished && !finished->error && ((MachineJob *)finished->data)->step == POWER_REMOVE))
        return TRUE;
    advance(pass, TRUE);
    return FALSE;
}

static void admit_machine(const Agent *agent, const json_t *before,
                          const json_t *after G_GNUC_UNUSED, Problems *problems)
{
    if (!before)
        hypervisor_warn_of_emulation(agent->hypervisor, problems);
}

const Reconciler machine_reconciler = {
    .link = machine_link,
    .admit = admit_machine,
    .reconcile = reconcile_machine,
    .clean_up = clean_up_machine,
};

static Task *wake_linked(Agent *agent, char *target)
{
    g_autofree char *owned = target;
    g_autoptr(GPtrArray) keys =
        relations_sources(agent->relations, owned, LINK_FOLLOWS | LINK_HOLDS);
    return keys->len ? engine_wake(agent->engine, keys->pdata[0]) : NULL;
}

void machine_notice_domain(Agent *agent, const char *uuid, gboolean killed)
{
    Task *task = wake_linked(agent, machine_domain_target(uuid));
    if (task) {
        memory_of(task)->stale = TRUE;
        memory_of(task)->killed |= killed;
    } else {
        gpu_pool_notice_domains(agent->gpus);
    }
}

void machine_notice_lease(Agent *agent, const char *mac)
{
    wake_linked(agent, machine_mac_target(mac));
}

void machine_notice_all(Agent *agent)
{
    g_autoptr(GPtrArray) machines = store_list(agent->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        g_autofree char *key = object_key(machines->pdata[i]);
        Task *task = engine_wake(agent->engine, key);
        memory_of(task)->stale = TRUE;
        backoff_reset(&task->backoff);
    }
}
