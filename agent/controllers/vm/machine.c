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
    MOST_ADDRESS_FAILURES = 4,
};

static void memory_free(gpointer data)
{
    MachineMemory *memory = data;
    domain_facts_clear(&memory->facts);
    backoff_reset(&memory->start_backoff);
    backoff_reset(&memory->address_backoff);
    backoff_reset(&memory->button_backoff);
    backoff_reset(&memory->resume_backoff);
    backoff_reset(&memory->plug_backoff);
    g_free(memory);
}

MachineMemory *machine_memory_of(Task *task)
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
    json_decref(machine->eviction);
    json_decref(machine->gpu_classes);
    json_decref(machine->asked);
    settings_change_clear(&machine->change);
    gpu_plan_clear(&machine->gpus);
    g_clear_pointer(&machine->gpu_host, gpu_host_free);
    g_clear_pointer(&machine->victims, g_ptr_array_unref);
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

    machine_take_file_check(machine, job);

    gboolean is_start = job->step == POWER_START && job->observed;
    if (is_start && !finished->error && memory->facts.state == DOMAIN_OFF)
        json_put(machine->status, "run.confirmed", json_true());
    if (is_start && finished->error && memory->facts.state == DOMAIN_OFF)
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
    else if (job->step != POWER_WAIT || !object_is_deleting(machine->pass->object))
        backoff_reset(backoff);
}

MachineJob *machine_new_job(MachinePass *machine, PowerStep step)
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
        .domain_name = plan_domain_name(machine->pass->object),
        .measures = machine_is_autoscaled(machine),
    };
    if (step == POWER_WAIT && !object_is_paused(machine->pass->object)) {
        job->guest_agent_is_new =
            json_at(machine->status, "run") &&
            (!machine->memory->known || machine->memory->news & NEWS_AGENT_UP);
        machine->memory->news &= ~NEWS_AGENT_UP;
    }
    machine->memory->stale = FALSE;
    return job;
}

/* No event tells of an address on a bridge, or of someone else's start that has failed. */
static gboolean awaits_silent_change(const MachinePass *machine)
{
    const DomainFacts *facts = &machine->memory->facts;
    return facts->state == DOMAIN_STARTING ||
           (facts->state == DOMAIN_RUNNING && !facts->address &&
            !json_at(machine->status, "ipAddress") && !json_at(machine->status, "reservedAddress"));
}

static gboolean needs_a_look(MachinePass *machine)
{
    MachineMemory *memory = machine->memory;
    return memory->stale || machine_is_due_for_measure(machine) ||
           (awaits_silent_change(machine) &&
            task_is_due(machine->pass->task, &memory->address_backoff, MOST_ADDRESS_FAILURES));
}

static void act(MachinePass *machine, gboolean is_fresh, gboolean deleting)
{
    Pass *pass = machine->pass;
    gboolean outage = pass->agent->hypervisor->outage.cause != NULL;
    if (is_fresh)
        machine_release_room(machine);

    if (is_fresh && !outage && pass_may_act(pass)) {
        machine_claim_named_address(machine);
        machine_take_power_step(machine, deleting);
    } else if (is_fresh || outage || pass->task->backoff.cause) {
        room_leave_queue(machine->status);
    }

    if (is_fresh || pass->task->backoff.cause)
        room_notice_seen(pass->agent->room, pass->task->key);
    machine_follow_files(machine);
    if (outage || !task_is_free(pass->task) ||
        !(machine->needs_file_check || needs_a_look(machine)))
        return;
    MachineJob *job = machine_new_job(machine, POWER_WAIT);
    job->needed_files = machine->needs_file_check ? machine_list_needed_files(machine) : NULL;
    machine_job_start(pass->task, job);
}

static void advance(Pass *pass, gboolean deleting)
{
    Task *task = pass->task;
    MachineMemory *memory = machine_memory_of(task);
    g_auto(MachinePass) machine = { pass, pass->status, memory };
    if (!object_is_observed(pass->object))
        machine_forget_failures(&machine);
    if (task->finished)
        take_result(&machine, task->finished);
    if (is_unmade(pass)) {
        memory->known = TRUE;
        memory->stale = FALSE;
    }

    gboolean is_fresh = !memory->stale && !task->job;
    machine_follow_domain(&machine);
    if (task->finished && ((MachineJob *)task->finished->data)->observed && !deleting)
        machine_check_drift(&machine);
    machine_follow_operation(&machine, is_fresh);

    machine_find_inputs(&machine);
    act(&machine, is_fresh, deleting);
    machine_report(&machine);
    pass_add_status(pass);
    machine_end_turn(&machine);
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
    .forecast = forecast_machine,
    .reconcile = reconcile_machine,
    .clean_up = clean_up_machine,
};
