/* The rules that every plan must obey. They rely on the simulation's history, not the planner's. */
#include "tests/unit/group/simulation.h"

static gboolean is_held(const SimInstance *inst)
{
    return inst->member.is_paused || inst->member.is_migrating;
}

static gboolean is_serving(const SimInstance *inst)
{
    return inst->member.health == MEMBER_READY && !inst->member.is_deleting &&
           !inst->member.is_migrating;
}

static gboolean is_available(const Simulation *sim, const SimInstance *inst)
{
    return is_serving(inst) && sim->now_s - inst->member.ready_since_s >= sim->policy.min_ready_s;
}

static gboolean is_left_unready(const SimInstance *inst)
{
    return inst->is_unverified && inst->member.health != MEMBER_READY;
}

static const Decision *decision_for(const Simulation *sim, const GroupPlan *plan,
                                    const SimInstance *inst)
{
    return decision_at(plan, inst - sim->instances);
}

static gboolean is_rollout_step(const Decision *decision)
{
    return !decision->is_repair &&
           (decision->step == STEP_UPDATE || decision->step == STEP_REPLACE);
}

static int count_remaining(const Simulation *sim)
{
    int count = 0;
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        count += !inst->member.is_deleting;
    return count;
}

static gboolean has_outdated(const Simulation *sim)
{
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        if (!inst->member.is_deleting && sim_drift(sim, inst) == DRIFT_MACHINE)
            return TRUE;
    return FALSE;
}

static gboolean must_halt(const Simulation *sim)
{
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        if (inst->rolled_out_s && sim->now_s - inst->rolled_out_s >= sim->policy.ready_timeout_s &&
            inst->member.health == MEMBER_UNREADY && !inst->member.is_deleting &&
            sim_drift(sim, inst) != DRIFT_MACHINE)
            return sim->policy.mode != UPDATE_POLICY_MANUAL;
    return FALSE;
}

static void check_creations(const Simulation *sim, const GroupPlan *plan)
{
    const GroupPolicy *policy = &sim->policy;
    REQUIRE(sim, plan->creations >= 0);
    if (!plan->creations)
        return;
    REQUIRE(sim, !sim->is_cordoned);
    REQUIRE(sim, sim->count + plan->creations <= policy->replicas + policy->max_expansion);

    int remaining = 0, spare = sim_spare(sim);
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        gboolean stays =
            !inst->member.is_deleting && step_taken(decision_for(sim, plan, inst)) < STEP_REPLACE;
        remaining += stays;
        spare -= stays && inst->member.health == MEMBER_BLOCKED;
    }
    if (remaining + plan->creations <= policy->replicas)
        return;
    REQUIRE(sim, has_outdated(sim) && !policy->is_paused && !plan->is_halted);
    REQUIRE(sim, !sim->capacity_is_unknown && plan->creations <= spare);
}

static void check_budget(const Simulation *sim, const GroupPlan *plan)
{
    int left = 0, lost = 0, updates = 0;
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        const Decision *decision = decision_for(sim, plan, inst);
        /* A drain takes a node out of service as well. */
        gboolean drains = decision->wait == WAIT_DRAIN || decision->wait == WAIT_DRAIN_TIMED_OUT;
        left += is_available(sim, inst) && step_taken(decision) <= STEP_UPDATE_POLICY && !drains;
        lost += is_serving(inst) && is_rollout_step(decision) && (drains || step_taken(decision));
        updates += step_taken(decision) == STEP_UPDATE && inst->member.has_run &&
                   inst->member.health != MEMBER_STOPPED;
    }
    REQUIRE(sim, !lost || left >= sim->policy.replicas - sim->policy.max_unavailable);
    REQUIRE(sim, updates <= 1);
}

static void check_disruption(const Simulation *sim, const SimInstance *inst,
                             const Decision *decision)
{
    const GroupPolicy *policy = &sim->policy;
    gboolean is_rollback = !decision->is_repair && is_left_unready(inst) &&
                           (decision->step == STEP_UPDATE || inst->is_from_rollout);
    gboolean is_off = inst->member.health == MEMBER_STOPPED;
    if (!inst->member.has_run || is_rollback || (is_off && decision->step == STEP_UPDATE))
        return;
    REQUIRE(sim, sim_window(sim).is_open);
    REQUIRE(sim,
            !policy->needs_approval || (inst->member.is_approved && decision->consumes_approval));
    if (!policy->drain_timeout_s || is_off)
        return;
    REQUIRE(sim, inst->drain_requested_s);
    REQUIRE(sim, inst->member.is_drained || !policy->halts_on_drain_timeout);
    REQUIRE(sim, inst->member.is_drained ||
                     sim->now_s - inst->drain_requested_s >= policy->drain_timeout_s);
}

static void check_rollout(const Simulation *sim, const GroupPlan *plan, const SimInstance *inst,
                          GroupStep step)
{
    const GroupPolicy *policy = &sim->policy;
    REQUIRE(sim, sim_drift(sim, inst) == DRIFT_MACHINE);
    REQUIRE(sim, !policy->is_paused);
    REQUIRE(sim, !plan->is_halted);
    REQUIRE(sim, policy->mode != UPDATE_POLICY_MANUAL);
    gboolean is_blocked = sim->has_blocker || inst->has_blocker;
    REQUIRE(sim, (step == STEP_REPLACE) == (policy->mode == UPDATE_POLICY_RECREATE || is_blocked));
    if (!inst->member.has_run)
        return;
    gboolean has_replacement = count_remaining(sim) > policy->replicas;
    REQUIRE(sim,
            !is_blocked || (step == STEP_REPLACE && (has_replacement || is_left_unready(inst))));
    if (step != STEP_UPDATE || inst->member.health == MEMBER_STOPPED)
        return;
    for (const SimInstance *other = sim->instances; other < END(sim); other++)
        if (other->member.has_run && !other->member.is_deleting &&
            sim_drift(sim, other) != DRIFT_MACHINE)
            REQUIRE(sim, !other->rolled_out_s || is_available(sim, other) ||
                             other->member.is_migrating || other->member.health == MEMBER_STOPPED);
}

static gboolean is_mostly_unhealthy(const Simulation *sim)
{
    int running = 0, unhealthy = 0;
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        running += !inst->member.is_deleting && inst->member.health != MEMBER_STOPPED;
        unhealthy += !inst->member.is_deleting && inst->member.health == MEMBER_UNREADY;
    }
    return unhealthy >= 2 && 2 * unhealthy > running;
}

static void check_repair(const Simulation *sim, const SimInstance *inst, GroupStep step)
{
    const GroupPolicy *policy = &sim->policy;
    REQUIRE(sim, policy->repair_enabled && inst->member.health == MEMBER_UNREADY);
    REQUIRE(sim, inst->unready_since_s && sim->now_s - inst->unready_since_s >= policy->unready_s);
    REQUIRE(sim, sim->now_s - sim->last_repair_s >= policy->repair_interval_s);
    REQUIRE(sim, !is_mostly_unhealthy(sim));
    REQUIRE(sim, step == (inst->was_restarted ? STEP_REPLACE : STEP_RESTART));
    if (step == STEP_REPLACE)
        REQUIRE(sim,
                policy->mode == UPDATE_POLICY_RECREATE && !sim->has_blocker && !inst->has_blocker);
}

static gboolean is_removed_before(const SimInstance *a, const SimInstance *b)
{
    if (a->member.removal != REMOVAL_DEFAULT || b->member.removal != REMOVAL_DEFAULT)
        return a->member.removal < b->member.removal;
    if ((a->member.health == MEMBER_READY) != (b->member.health == MEMBER_READY))
        return b->member.health == MEMBER_READY;
    if (a->member.health != MEMBER_READY && a->member.has_run != b->member.has_run)
        return b->member.has_run;
    return a->member.created_s > b->member.created_s && !b->drain_requested_s;
}

static void check_removal(const Simulation *sim, const GroupPlan *plan, const SimInstance *inst)
{
    int remaining = count_remaining(sim);
    for (const SimInstance *other = sim->instances; other < END(sim); other++) {
        if (decision_for(sim, plan, other)->step == STEP_REMOVE)
            remaining--;
        else if (!other->member.is_deleting && !is_held(other))
            REQUIRE(sim, !is_removed_before(other, inst));
    }
    REQUIRE(sim, remaining >= sim->policy.replicas);
}

static void check_step(const Simulation *sim, const GroupPlan *plan, const SimInstance *inst)
{
    const Decision *decision = decision_for(sim, plan, inst);
    GroupStep step = decision->step;
    REQUIRE(sim, !sim_health_is_stale(sim));
    REQUIRE(sim, !is_held(inst) && !inst->member.is_deleting);
    REQUIRE(sim, step < STEP_REPLACE || inst->member.removal != REMOVAL_NEVER);
    if (step == STEP_UPDATE_POLICY) {
        REQUIRE(sim, sim_drift(sim, inst) == DRIFT_POLICY);
        return;
    }
    check_disruption(sim, inst, decision);
    if (step == STEP_REMOVE)
        check_removal(sim, plan, inst);
    else if (step == STEP_STOP)
        REQUIRE(sim, sim_drift(sim, inst) == DRIFT_STOPS && !sim->policy.is_paused);
    else if (is_rollout_step(decision))
        check_rollout(sim, plan, inst, step);
    else
        check_repair(sim, inst, step);
}

static void check_annotations(const Simulation *sim, const SimInstance *inst,
                              const Decision *decision)
{
    gboolean requests = decision->state->drain_requested_at &&
                        decision->state->drain_requested_at != inst->drain_requested_s;
    gboolean withdraws = !decision->state->drain_requested_at && inst->drain_requested_s;
    if (sim_health_is_stale(sim))
        REQUIRE(sim, !requests && !withdraws && !decision->consumes_approval);
    if (requests) {
        REQUIRE(sim, decision->wait == WAIT_DRAIN && sim_window(sim).is_open);
        REQUIRE(sim, !is_held(inst) && inst->member.health != MEMBER_STOPPED);
        REQUIRE(sim, inst->member.is_approved || !sim->policy.needs_approval);
    }
    if (withdraws && inst->is_drained_and_down)
        REQUIRE(sim, inst->member.health == MEMBER_READY || inst->member.health == MEMBER_STOPPED);
    REQUIRE(sim, !decision->consumes_approval || decision->wait == WAIT_NONE);
}

/* The repair may have to wait, but the status must then give the reason. */
static gboolean is_due_for_repair(const Simulation *sim, const SimInstance *inst)
{
    return sim->policy.repair_enabled && !sim_health_is_stale(sim) &&
           inst->member.health == MEMBER_UNREADY && !is_held(inst) && !inst->member.is_deleting &&
           !inst->is_unverified && inst->unready_since_s &&
           sim->now_s - inst->unready_since_s >= sim->policy.unready_s;
}

void sim_check_plan(const Simulation *sim, const GroupPlan *plan)
{
    int repairs = 0;
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        const Decision *decision = decision_for(sim, plan, inst);
        if (step_taken(decision))
            check_step(sim, plan, inst);
        check_annotations(sim, inst, decision);
        REQUIRE(sim, decision->step || !is_due_for_repair(sim, inst));
        repairs += step_taken(decision) && decision->is_repair;
        REQUIRE(sim, (decision->wait == WAIT_BLOCKER) == (decision->blocker != NULL));
    }
    REQUIRE(sim, repairs <= 1);
    REQUIRE(sim, !plan->requeue_s || plan->requeue_s > sim->now_s);
    REQUIRE(sim, plan->is_halted || sim_health_is_stale(sim) || !must_halt(sim));
    check_creations(sim, plan);
    check_budget(sim, plan);
}

/* Records only the health that a committed plan has seen, as the planner cannot know any other. */
static void update_health_history(const Simulation *sim, SimInstance *inst)
{
    if (inst->member.health != MEMBER_UNREADY && inst->member.health != MEMBER_CHANGING)
        inst->unready_since_s = 0;
    else if (inst->member.health == MEMBER_UNREADY && !inst->unready_since_s)
        inst->unready_since_s = sim->now_s;
    if (inst->member.health == MEMBER_READY || inst->member.health == MEMBER_STOPPED) {
        inst->was_restarted = inst->is_drained_and_down = FALSE;
        inst->rolled_out_s = 0;
    }
    if (is_available(sim, inst) || inst->member.is_kept_off)
        inst->is_unverified = inst->is_from_rollout = FALSE;
}

void sim_update_history(Simulation *sim, const GroupPlan *plan)
{
    /* A rollout continues until the last old instance has its replacement. */
    gboolean is_short = count_remaining(sim) - plan->creations < sim->policy.replicas;
    sim->is_replacing = sim->policy.mode == UPDATE_POLICY_RECREATE &&
                        (has_outdated(sim) || (sim->is_replacing && is_short));

    for (SimInstance *inst = sim->instances; inst < END(sim); inst++) {
        if (inst - sim->instances >= plan->decisions->len) {
            inst->is_unverified = inst->is_from_rollout = sim->is_replacing;
            inst->rolled_out_s = sim->is_replacing ? sim->now_s : 0;
            continue;
        }
        if (sim_health_is_stale(sim))
            inst->unready_since_s = 0;
        else
            update_health_history(sim, inst);
        const Decision *decision = decision_for(sim, plan, inst);
        if (step_taken(decision) == STEP_UPDATE || step_taken(decision) == STEP_RESTART)
            inst->is_drained_and_down |=
                inst->drain_requested_s && inst->member.health != MEMBER_STOPPED;
        if (step_taken(decision) && decision->is_repair) {
            sim->last_repair_s = sim->now_s;
            inst->was_restarted = TRUE;
            inst->unready_since_s = 0;
        } else if (step_taken(decision) == STEP_UPDATE) {
            inst->is_unverified = TRUE;
            inst->was_restarted = FALSE;
            inst->unready_since_s = 0;
            inst->rolled_out_s =
                inst->member.health == MEMBER_STOPPED || inst->member.health == MEMBER_BLOCKED
                    ? 0
                    : sim->now_s;
        }
    }
}
