/* The simulated agent: runs the planner and applies its plans. */
#include "tests/unit/group/simulation.h"

gboolean sim_health_is_stale(const Simulation *sim)
{
    return sim->now_s < sim->stale_until_s;
}

void sim_restart_agent(Simulation *sim)
{
    sim->down_until_s = sim->now_s + sim_random(sim, 1, sim_one_in(sim, 4) ? 1500 : 30);
    sim->stale_until_s = sim->down_until_s + sim_random(sim, 0, sim_one_in(sim, 4) ? 800 : 20);
    sim->requeue_s = 0;

    g_autoptr(json_t) stored = typed_to_json(&sim->state);
    typed_from_json(&sim->state, stored);
    for (SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        g_autoptr(json_t) entry = typed_to_json(inst->member.state);
        typed_from_json(inst->member.state, entry);
    }
}

static int count_capacity(int max, gpointer data)
{
    const Simulation *sim = data;
    return sim->capacity_is_unknown ? CAPACITY_UNKNOWN : MIN(max, sim_spare(sim));
}

static gboolean check_step(const Member *member, GroupStep step, gpointer data, GError **error)
{
    const Simulation *sim = data;
    const SimInstance *inst = sim->instances;
    while (inst->member.index != member->index)
        inst++;
    REQUIRE(sim, step == STEP_UPDATE || step == STEP_REPLACE);
    if (!sim->has_blocker && !inst->has_blocker)
        return TRUE;
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "the image is missing");
    return FALSE;
}

/* Passes instance `order[i]` as member i, or instance i if `order` is NULL. */
static GroupPlan run_planner(Simulation *sim, const int *order)
{
    Member members[MAX_INSTANCES];
    for (int i = 0; i < sim->count; i++) {
        SimInstance *inst = &sim->instances[order ? order[i] : i];
        members[i] = inst->member;
        members[i].drift = sim_drift(sim, inst);
        if (sim_health_is_stale(sim)) {
            members[i].health = inst->cached_health;
            members[i].ready_since_s = inst->cached_ready_since_s;
        }
    }
    GroupPlan plan = group_plan(&(GroupView){
        .policy = sim->policy,
        .state = &sim->state,
        .members = members,
        .count = (guint)sim->count,
        .now_s = sim->now_s,
        .window = sim_window(sim),
        .is_cordoned = sim->is_cordoned,
        .health_is_stale = sim_health_is_stale(sim),
        .count_capacity = count_capacity,
        .check_step = check_step,
        .data = sim,
    });
    REQUIRE(sim, plan.decisions->len == (guint)sim->count);
    return plan;
}

#define SAME(field) (a->field == b->field)

static gboolean decisions_equal(const Decision *a, const Decision *b)
{
    return SAME(step) && SAME(wait) && SAME(until_s) && SAME(is_repair) &&
           SAME(has_failed_verification) && SAME(consumes_approval) && !a->blocker == !b->blocker &&
           typed_equal(a->state, b->state);
}

static gboolean totals_equal(const GroupPlan *a, const GroupPlan *b)
{
    return SAME(creations) && SAME(not_created) && SAME(unremovable) && SAME(is_halted) &&
           SAME(lacks_capacity) && SAME(requeue_s) && typed_equal(a->state, b->state) &&
           typed_equal(a->new_state, b->new_state);
}

gboolean sim_state_is_empty(const Simulation *sim)
{
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        if (!typed_equal(inst->member.state, NULL))
            return FALSE;
    return !sim->state.expansion && !sim->state.rolling;
}

static void check_order_independence(Simulation *sim, const GroupPlan *plan)
{
    int order[MAX_INSTANCES] = { 0 };
    for (int i = 0; i < sim->count; i++) {
        int place = sim_random(sim, 0, i);
        order[i] = order[place];
        order[place] = i;
    }
    g_auto(GroupPlan) again = run_planner(sim, order);
    REQUIRE(sim, totals_equal(plan, &again));
    for (int i = 0; i < sim->count; i++)
        REQUIRE(sim, decisions_equal(decision_at(plan, order[i]), decision_at(&again, i)));
}

void sim_check_idle(Simulation *sim)
{
    if (sim->now_s < sim->down_until_s)
        return;
    g_auto(GroupPlan) plan = run_planner(sim, NULL);
    gboolean missed_requeue = plan.creations || plan.is_halted != sim->is_halted;
    for (int i = 0; i < sim->count; i++) {
        const Decision *decision = decision_at(&plan, i);
        missed_requeue |=
            step_taken(decision) || decision->state->drain_requested_at !=
                                        sim->instances[i].member.state->drain_requested_at;
    }
    if (missed_requeue)
        sim_trace(sim, &plan);
    REQUIRE(sim, !missed_requeue);
}

static void take_step(Simulation *sim, SimInstance *inst, GroupStep step)
{
    if (step == STEP_REPLACE || step == STEP_REMOVE)
        sim_delete(sim, inst);
    else if (step != STEP_RESTART)
        inst->revision = sim->class;
    if ((step == STEP_UPDATE || step == STEP_RESTART) && inst->member.health != MEMBER_STOPPED) {
        inst->member.is_updating = TRUE;
        if (inst->member.health != MEMBER_BLOCKED)
            sim_boot(sim, inst);
    }
    inst->disruptions += step != STEP_UPDATE_POLICY;
    sim->actions++;
}

static void set_drain_request(Simulation *sim, SimInstance *inst, gboolean is_wanted)
{
    inst->member.is_drained = FALSE;
    inst->drain_requested_s = is_wanted ? sim->now_s : 0;
    inst->drains_s = 0;
    if (is_wanted && sim->drainer != DRAINER_ABSENT)
        inst->drains_s = sim->now_s + (sim->drainer == DRAINER_PROMPT ? sim_random(sim, 1, 25)
                                                                      : sim_random(sim, 100, 400));
    sim->actions++;
}

static void apply_decision(Simulation *sim, SimInstance *inst, const Decision *decision)
{
    if (decision->state->drain_requested_at != inst->member.state->drain_requested_at)
        set_drain_request(sim, inst, decision->state->drain_requested_at != 0);
    typed_set(inst->member.state, decision->state);
    if (step_taken(decision))
        take_step(sim, inst, decision->step);

    gboolean was_approved = inst->member.is_approved;
    inst->member.is_approved &= !decision->consumes_approval;
    inst->member.is_approved |= sim->approves_all && decision->wait == WAIT_APPROVAL;
    sim->actions += inst->member.is_approved != was_approved;
}

static void commit(Simulation *sim, const GroupPlan *plan)
{
    int count = sim->count;
    for (int i = 0; i < plan->creations; i++, sim->actions++) {
        REQUIRE(sim, sim->count < MAX_INSTANCES);
        sim->instances[sim->count++] = (SimInstance){
            .member = { .index = sim->next_index++,
                        .created_s = sim->now_s,
                        .health = MEMBER_BLOCKED,
                        .removal = REMOVAL_DEFAULT,
                        .state = typed_dup(plan->new_state) },
            .cached_health = MEMBER_CHANGING,
            .revision = sim->class,
        };
    }
    sim_update_history(sim, plan);
    for (int i = 0; i < count; i++)
        apply_decision(sim, &sim->instances[i], decision_at(plan, i));
    typed_set(&sim->state, plan->state);
    sim->requeue_s = plan->requeue_s;
    sim->is_halted = plan->is_halted;
}

static void add_coverage(Coverage *coverage, const GroupPlan *plan)
{
    coverage->plans++;
    coverage->halts += plan->is_halted;
    coverage->lacks_capacity += plan->lacks_capacity;
    coverage->not_created += plan->not_created > 0;
    coverage->unremovable += plan->unremovable > 0;
    for (guint i = 0; i < plan->decisions->len; i++) {
        const Decision *decision = decision_at(plan, i);
        coverage->steps[step_taken(decision)]++;
        coverage->waits[decision->wait]++;
        coverage->repairs_by_replacing +=
            decision->is_repair && step_taken(decision) == STEP_REPLACE;
    }
}

void sim_run_agent(Simulation *sim)
{
    if (sim->now_s < sim->down_until_s)
        return;
    for (SimInstance *inst = sim->instances; inst < END(sim) && !sim_health_is_stale(sim); inst++) {
        inst->cached_health = inst->member.health;
        inst->cached_ready_since_s = inst->member.ready_since_s;
    }
    g_auto(GroupPlan) plan = run_planner(sim, NULL);
    sim_trace(sim, &plan);
    sim_check_plan(sim, &plan);
    check_order_independence(sim, &plan);
    add_coverage(sim->coverage, &plan);
    if (sim->loses_commit)
        sim_restart_agent(sim);
    else
        commit(sim, &plan);
    sim->loses_commit = FALSE;
}
