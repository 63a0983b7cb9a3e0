/* Random edits and failures for the simulation. */
#include "tests/unit/group/simulation.h"

static void random_budgets(Simulation *sim)
{
    GroupPolicy *policy = &sim->policy;
    gboolean recreates = policy->mode == UPDATE_POLICY_RECREATE;
    policy->max_unavailable = recreates ? sim_random(sim, 0, 2) : 1;
    policy->max_expansion = recreates ? sim_random(sim, !policy->max_unavailable, 2) : 0;
}

static void random_mode(Simulation *sim)
{
    sim->policy.mode = sim_one_in(sim, 8)   ? UPDATE_POLICY_MANUAL
                       : sim_one_in(sim, 2) ? UPDATE_POLICY_IN_PLACE
                                            : UPDATE_POLICY_RECREATE;
    random_budgets(sim);
}

static void random_replicas(Simulation *sim)
{
    sim->policy.replicas = sim_random(sim, 0, 6);
}

static void random_limits(Simulation *sim)
{
    GroupPolicy *policy = &sim->policy;
    policy->min_ready_s = sim_one_in(sim, 2) ? 0 : sim_random(sim, 1, 90);
    policy->ready_timeout_s = sim_random(sim, 200, 600);
    policy->repair_enabled = !sim_one_in(sim, 5);
    policy->unready_s = sim_random(sim, 30, 400);
    policy->repair_interval_s = sim_random(sim, 1, 400);
}

static void random_approval(Simulation *sim)
{
    sim->policy.needs_approval = sim_one_in(sim, 4);
    sim->approves_all = sim_one_in(sim, 3);
}

static void random_window(Simulation *sim)
{
    sim->window_period_s = sim_one_in(sim, 3) ? sim_random(sim, 600, 2000) : 0;
    sim->window_open_s = sim_random(sim, 60, 500);
}

static void random_drain(Simulation *sim)
{
    sim->policy.drain_timeout_s = sim_one_in(sim, 3) ? sim_random(sim, 30, 200) : 0;
    sim->policy.halts_on_drain_timeout = sim_one_in(sim, 3);
    sim->drainer = (Drainer)sim_random(sim, DRAINER_PROMPT, DRAINER_ABSENT);
}

static void random_capacity(Simulation *sim)
{
    sim->capacity =
        sim_one_in(sim, 2) ? MAX_INSTANCES : sim->policy.replicas + sim_random(sim, -1, 1);
    sim->capacity_is_unknown = sim_one_in(sim, 8);
}

void sim_randomize_spec(Simulation *sim)
{
    random_replicas(sim);
    random_mode(sim);
    random_limits(sim);
    random_approval(sim);
    random_window(sim);
    random_drain(sim);
}

void sim_edit_class(Simulation *sim, gboolean is_good)
{
    sim->previous_class = sim->class;
    sim->revisions++;
    sim->class.spec = is_good ? sim->revisions : -sim->revisions;
}

void sim_revert_class(Simulation *sim)
{
    Revision reverted = sim->class;
    sim->class = sim->previous_class;
    sim->previous_class = reverted;
}

static void edit_spec(Simulation *sim)
{
    sim_edit_class(sim, !sim_one_in(sim, 3));
}

static void edit_labels(Simulation *sim)
{
    sim->class.labels = ++sim->revisions;
    sim->class.stops = sim_one_in(sim, 4);
}

static void random_pause(Simulation *sim)
{
    sim->policy.is_paused = sim_one_in(sim, 3);
}

static void random_cordon(Simulation *sim)
{
    sim->is_cordoned = sim_one_in(sim, 3);
}

static void random_blocker(Simulation *sim)
{
    sim->has_blocker = sim_one_in(sim, 3);
}

static void lose_commit(Simulation *sim)
{
    sim->loses_commit = TRUE;
}

static void fail(Simulation *sim, SimInstance *inst)
{
    inst->fault = (Fault)sim_random(sim, FAULT_TRANSIENT, FAULT_PERMANENT);
    inst->heals_s = inst->fault == FAULT_TRANSIENT ? sim->now_s + sim_random(sim, 1, 600) : 0;
}

static void fail_many(Simulation *sim)
{
    for (SimInstance *inst = sim->instances; inst < END(sim); inst++)
        if (!sim_one_in(sim, 3))
            fail(sim, inst);
}

static void toggle_power(Simulation *sim G_GNUC_UNUSED, SimInstance *inst)
{
    inst->is_stopped_manually = !inst->is_stopped_manually;
}

static void reboot(Simulation *sim, SimInstance *inst)
{
    if (inst->member.health == MEMBER_READY || inst->member.health == MEMBER_UNREADY)
        sim_boot(sim, inst);
}

static void toggle_pause(Simulation *sim G_GNUC_UNUSED, SimInstance *inst)
{
    inst->member.is_paused = !inst->member.is_paused;
}

/* A second call simulates a failed migration. */
static void migrate(Simulation *sim, SimInstance *inst)
{
    inst->member.is_migrating = !inst->member.is_migrating;
    inst->leaves_s = inst->member.is_migrating ? sim->now_s + sim_random(sim, 10, 400) : 0;
}

static void random_removal(Simulation *sim, SimInstance *inst)
{
    inst->member.removal = (Removal)sim_random(sim, REMOVAL_FIRST, REMOVAL_NEVER);
}

static void approve(Simulation *sim G_GNUC_UNUSED, SimInstance *inst)
{
    inst->member.is_approved = TRUE;
}

static void toggle_blocker(Simulation *sim G_GNUC_UNUSED, SimInstance *inst)
{
    inst->has_blocker = !inst->has_blocker;
}

static const struct {
    int weight;
    void (*to_group)(Simulation *sim);
    void (*to_instance)(Simulation *sim, SimInstance *instance);
} events[] = {
    { 8, random_replicas },    { 10, edit_spec },
    { 4, sim_revert_class },   { 3, edit_labels },
    { 2, random_mode },        { 2, random_budgets },
    { 1, random_limits },      { 3, random_pause },
    { 2, random_approval },    { 2, random_window },
    { 2, random_drain },       { 3, random_capacity },
    { 2, random_cordon },      { 2, random_blocker },
    { 3, sim_restart_agent },  { 3, lose_commit },
    { 1, fail_many },          { 7, NULL, fail },
    { 3, NULL, toggle_power }, { 1, NULL, reboot },
    { 2, NULL, toggle_pause }, { 2, NULL, migrate },
    { 2, NULL, sim_delete },   { 4, NULL, random_removal },
    { 4, NULL, approve },      { 1, NULL, toggle_blocker },
};

void sim_inject_event(Simulation *sim)
{
    int total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        total += events[i].weight;
    size_t chosen = 0;
    for (int ticket = sim_random(sim, 1, total); ticket > events[chosen].weight; chosen++)
        ticket -= events[chosen].weight;

    if (events[chosen].to_group) {
        events[chosen].to_group(sim);
    } else if (sim->count) {
        SimInstance *inst = &sim->instances[sim_random(sim, 0, sim->count - 1)];
        if (!inst->member.is_deleting)
            events[chosen].to_instance(sim, inst);
    }
}

void sim_clear_faults(Simulation *sim)
{
    if (sim->class.spec < 0)
        sim_edit_class(sim, TRUE);
    if (sim->class.stops)
        sim->class = (Revision){ sim->class.spec, ++sim->revisions };
    while (sim->policy.mode == UPDATE_POLICY_MANUAL)
        random_mode(sim);
    sim->policy.is_paused = sim->is_cordoned = sim->has_blocker = sim->capacity_is_unknown = FALSE;
    int min_capacity = MAX(sim->count, sim->policy.replicas + !sim->policy.max_unavailable);
    sim->capacity = sim_one_in(sim, 2) ? min_capacity : MAX_INSTANCES;
    sim->approves_all = TRUE;

    /* A step needs a drain that ends inside the window. */
    sim->window_open_s = MAX(sim->window_open_s, sim->policy.drain_timeout_s + 1);
    if (sim->policy.halts_on_drain_timeout)
        sim->drainer = DRAINER_PROMPT;
    for (SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        inst->is_stopped_manually = inst->member.is_paused = inst->has_blocker = FALSE;
        if (inst->member.removal == REMOVAL_NEVER)
            inst->member.removal = REMOVAL_DEFAULT;
        if (inst->fault != FAULT_TRANSIENT)
            inst->fault = FAULT_NONE;
        if (inst->drain_requested_s && sim->drainer == DRAINER_PROMPT)
            inst->drains_s = sim->now_s + 1;
    }
}
