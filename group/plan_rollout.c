/* Which outdated instances are updated or replaced next. */
#include "group/planning.h"

typedef struct {
    int available;
    int standing; /* Those that stay, but for new ones that are not available yet. */
    gboolean has_met_blocker;
} Budget;

static gboolean is_under_way(const Candidate *candidate)
{
    return candidate->member->has_run &&
           (candidate->decision->state.verifying_since_s || candidate->member->is_updating);
}

static gboolean serves(const Candidate *candidate)
{
    const Member *member = candidate->member;
    return member->health == HEALTH_READY &&
           !(member->is_updating && candidate->decision->state.verifying_since_s);
}

static int rank_for_roll(const Candidate *candidate)
{
    if (candidate->member->drift != DRIFT_MACHINE || candidate->decision->step)
        return -1;
    if (is_under_way(candidate))
        return 0;
    if (candidate_is_draining(candidate))
        return 1;
    if (!serves(candidate))
        return 2;
    return candidate->member->removal == REMOVAL_FIRST ? 3 : 4;
}

static Budget count_budget(Planning *planning)
{
    Budget budget = { 0 };
    for (guint i = 0; i < planning->candidates->len; i++) {
        const Candidate *candidate = planning->candidates->pdata[i];
        gboolean is_outdated = candidate->member->drift == DRIFT_MACHINE;
        budget.available += candidate->is_available;
        budget.standing +=
            candidate->decision->step != STEP_REMOVE && (is_outdated || candidate->is_available);
        planning->is_in_flight |= candidate->decision->state.verifying_since_s && !is_outdated;
    }
    return budget;
}

static int min_available(const Planning *planning)
{
    return planning->policy->replicas - planning->policy->max_unavailable;
}

static gboolean pass_switches(const Planning *planning, Candidate *candidate)
{
    if (planning->policy->mode == ROLLOUT_MANUAL)
        return gate_wait(candidate, WAIT_ROLLOUT_MANUAL);
    return !planning->policy->is_paused || gate_wait(candidate, WAIT_ROLLOUT_PAUSED);
}

static gboolean propose_heavy(const Planning *planning, Candidate *candidate, GroupStep step)
{
    candidate->decision->step = step;
    return pass_switches(planning, candidate) && gate_propose(candidate, step) &&
           (!planning->plan->is_halted || gate_wait(candidate, WAIT_ROLLOUT_HALTED));
}

static gboolean pass_budget(const Planning *planning, const Budget *budget, Candidate *candidate)
{
    /* Or the roll would scale down in the place of the one that was chosen for that. */
    if (planning->has_surplus)
        return gate_wait(candidate, WAIT_TURN);
    return !serves(candidate) ||
           budget->available - candidate->is_available >= min_available(planning) ||
           gate_wait(candidate, planning->is_in_flight ? WAIT_TURN : WAIT_BUDGET);
}

/* What stands in the way of one is likely to for all, and asking is dear. */
static gboolean pass_blockers(Planning *planning, Budget *budget, Candidate *candidate)
{
    if (budget->has_met_blocker)
        return gate_wait(candidate, WAIT_TURN);
    budget->has_met_blocker = !gate_check_blockers(planning, candidate);
    return !budget->has_met_blocker;
}

/* Even those that are down go only a few at a time: the new class may be no better. */
static gboolean pass_pace(const Planning *planning, const Budget *budget, Candidate *candidate)
{
    return serves(candidate) || budget->standing - 1 >= min_available(planning) ||
           (!planning->is_in_flight && planning->staying >= planning->policy->replicas) ||
           gate_wait(candidate, planning->is_in_flight ? WAIT_TURN : WAIT_BUDGET);
}

static void replace(Planning *planning, const GPtrArray *ranked)
{
    RolloutState *record = &planning->plan->state;
    Budget budget = count_budget(planning);
    int successors = record->expansion, left = 0;
    for (guint i = 0; i < ranked->len; i++) {
        Candidate *candidate = ranked->pdata[i];
        if (!propose_heavy(planning, candidate, STEP_REPLACE) ||
            !gate_check_rules(planning, candidate))
            continue;
        left++;
        if (!gate_is_harmless(candidate) &&
            !(pass_budget(planning, &budget, candidate) &&
              pass_pace(planning, &budget, candidate) &&
              (successors > 0 || pass_blockers(planning, &budget, candidate))))
            continue;

        budget.available -= candidate->is_available;
        budget.standing--;
        successors--;
        planning->is_in_flight = TRUE;
        if (!gate_check_drain(planning, candidate))
            continue;
        gate_take(planning, candidate);
        record->expansion = MAX(record->expansion - 1, 0);
        left--;
    }
    if (!planning->has_surplus)
        planning->wanted_expansion = MIN(left, planning->policy->max_expansion);
}

/* One that is outdated again must not wait for another such, or neither would go first. */
static gboolean pass_turn(const Planning *planning, Candidate *candidate)
{
    Wait wait = WAIT_NONE;
    for (guint i = 0; i < planning->candidates->len; i++) {
        const Candidate *other = planning->candidates->pdata[i];
        if (other != candidate && is_under_way(other) &&
            (other->member->drift != DRIFT_MACHINE || !is_under_way(candidate)))
            wait = other->decision->state.verifying_since_s || wait == WAIT_TURN ? WAIT_TURN
                                                                                 : WAIT_BUDGET;
    }
    return !wait || gate_wait(candidate, wait);
}

static void begin_trial(Planning *planning, Candidate *candidate)
{
    MemberState *record = &candidate->decision->state;
    record->verifying_since_s =
        candidate->member->health == HEALTH_STOPPED && !record->verifying_since_s
            ? 0
            : planning->view->now_s;
    record->unready_since_s = 0;
    record->was_restarted = FALSE;
    planning_has_reached(planning, record->verifying_since_s + planning->policy->ready_timeout_s);
}

static void update_unused(Planning *planning, Candidate *candidate)
{
    if (gate_check_blockers(planning, candidate)) {
        gate_take(planning, candidate);
        if (candidate->member->health != HEALTH_BLOCKED)
            begin_trial(planning, candidate);
    } else if (candidate->member->removal != REMOVAL_NEVER && !planning->view->is_cordoned) {
        g_clear_error(&candidate->decision->blocker);
        gate_propose(candidate, STEP_REPLACE);
        gate_take(planning, candidate);
    }
}

static void update_in_place(Planning *planning, const GPtrArray *ranked)
{
    Budget budget = count_budget(planning);
    gboolean has_asked = FALSE, has_chosen = FALSE;
    for (guint i = 0; i < ranked->len; i++) {
        Candidate *candidate = ranked->pdata[i];
        if (!propose_heavy(planning, candidate, STEP_UPDATE))
            continue;
        if (!candidate->member->has_run) {
            update_unused(planning, candidate);
            continue;
        }
        /* The first is asked ahead of time, so that a refusal does not wait for the window. */
        gboolean is_first = !has_asked && !planning->is_in_flight;
        has_asked = TRUE;
        if ((is_first && !pass_blockers(planning, &budget, candidate)) ||
            !gate_check_rules(planning, candidate) ||
            (has_chosen && !gate_wait(candidate, WAIT_TURN)) || !pass_turn(planning, candidate) ||
            !pass_budget(planning, &budget, candidate) ||
            (!is_first && !pass_blockers(planning, &budget, candidate)))
            continue;

        has_chosen = TRUE;
        if (gate_check_drain(planning, candidate)) {
            gate_take(planning, candidate);
            begin_trial(planning, candidate);
        }
    }
}

static void refresh(Planning *planning, Candidate *candidate)
{
    candidate->decision->step = candidate->member->drift == DRIFT_STOPS ? STEP_STOP : STEP_REFRESH;
    if (pass_switches(planning, candidate) && gate_propose(candidate, candidate->decision->step) &&
        gate_check_rules(planning, candidate) && gate_check_drain(planning, candidate))
        gate_take(planning, candidate);
    if (candidate->is_chosen && candidate->member->drift == DRIFT_STOPS)
        candidate->is_available = FALSE;
}

void plan_rollout(Planning *planning)
{
    for (guint i = 0; i < planning->candidates->len; i++) {
        Candidate *candidate = planning->candidates->pdata[i];
        if (!candidate->decision->step && candidate->member->drift != DRIFT_NONE &&
            candidate->member->drift != DRIFT_MACHINE)
            refresh(planning, candidate);
    }
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_roll);
    if (planning->policy->mode == ROLLOUT_RECREATE)
        replace(planning, ranked);
    else
        update_in_place(planning, ranked);
}
