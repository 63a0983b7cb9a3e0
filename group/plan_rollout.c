/* Decides which outdated instances to update or replace next. */
#include "group/planning.h"

typedef struct {
    int available;
    int established; /* Members that stay, except up-to-date ones that are not available. */
    gboolean is_blocked;
} Budget;

static gboolean is_in_progress(const Candidate *candidate)
{
    return candidate->member->has_run &&
           (candidate->decision->state->on_trial_since || candidate->member->is_updating);
}

static gboolean is_serving(const Candidate *candidate)
{
    const Member *member = candidate->member;
    return member->health == MEMBER_READY &&
           !(member->is_updating && candidate->decision->state->on_trial_since);
}

static int rank_for_rollout(const Candidate *candidate)
{
    if (candidate->member->drift != DRIFT_MACHINE || candidate->decision->step)
        return -1;
    if (is_in_progress(candidate))
        return 0;
    if (candidate_is_draining(candidate))
        return 1;
    if (!is_serving(candidate))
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
        budget.established +=
            candidate->decision->step != STEP_REMOVE && (is_outdated || candidate->is_available);
        planning->is_in_flight |= candidate->decision->state->on_trial_since && !is_outdated;
    }
    return budget;
}

static int min_available(const Planning *planning)
{
    return planning->policy->replicas - planning->policy->max_unavailable;
}

static gboolean check_rollout_enabled(const Planning *planning, Candidate *candidate)
{
    if (planning->policy->mode == UPDATE_POLICY_MANUAL)
        return gate_wait(candidate, WAIT_ROLLOUT_MANUAL);
    return !planning->policy->is_paused || gate_wait(candidate, WAIT_ROLLOUT_PAUSED);
}

static gboolean propose_vm_change(const Planning *planning, Candidate *candidate, GroupStep step)
{
    candidate->decision->step = step;
    return check_rollout_enabled(planning, candidate) && gate_propose(candidate, step) &&
           (!planning->plan->is_halted || gate_wait(candidate, WAIT_ROLLOUT_HALTED));
}

static gboolean check_budget(const Planning *planning, const Budget *budget, Candidate *candidate)
{
    /* Scale down first, or this instance would be deleted in place of the surplus one. */
    if (planning->has_surplus)
        return gate_wait(candidate, WAIT_QUEUED);
    return !is_serving(candidate) ||
           budget->available - candidate->is_available >= min_available(planning) ||
           gate_wait(candidate, planning->is_in_flight ? WAIT_QUEUED : WAIT_BUDGET);
}

/* Stops checking after the first blocker: it probably applies to all, and the check is costly. */
static gboolean check_blockers(Planning *planning, Budget *budget, Candidate *candidate)
{
    if (budget->is_blocked)
        return gate_wait(candidate, WAIT_QUEUED);
    budget->is_blocked = !gate_check_blockers(planning, candidate);
    return !budget->is_blocked;
}

/* Even unready instances are replaced only a few at a time, as the new class may be no better. */
static gboolean check_pace(const Planning *planning, const Budget *budget, Candidate *candidate)
{
    return is_serving(candidate) || budget->established - 1 >= min_available(planning) ||
           (!planning->is_in_flight && planning->remaining >= planning->policy->replicas) ||
           gate_wait(candidate, planning->is_in_flight ? WAIT_QUEUED : WAIT_BUDGET);
}

static void replace_outdated(Planning *planning, const GPtrArray *ranked)
{
    RolloutState *state = planning->plan->state;
    Budget budget = count_budget(planning);
    int replacements = (int)state->expansion, pending = 0;
    for (guint i = 0; i < ranked->len; i++) {
        Candidate *candidate = ranked->pdata[i];
        if (!propose_vm_change(planning, candidate, STEP_REPLACE) ||
            !gate_check_rules(planning, candidate))
            continue;
        pending++;
        if (!gate_is_harmless(candidate) &&
            !(check_budget(planning, &budget, candidate) &&
              check_pace(planning, &budget, candidate) &&
              (replacements > 0 || check_blockers(planning, &budget, candidate))))
            continue;

        budget.available -= candidate->is_available;
        budget.established--;
        replacements--;
        planning->is_in_flight = TRUE;
        if (!gate_check_drain(planning, candidate))
            continue;
        gate_take_step(planning, candidate);
        state->expansion = MAX(state->expansion - 1, 0);
        pending--;
    }
    if (!planning->has_surplus)
        planning->wanted_expansion = MIN(pending, planning->policy->max_expansion);
}

/* Two members that became outdated again in mid-update must not wait for each other forever. */
static gboolean check_one_at_a_time(const Planning *planning, Candidate *candidate)
{
    Wait wait = WAIT_NONE;
    for (guint i = 0; i < planning->candidates->len; i++) {
        const Candidate *other = planning->candidates->pdata[i];
        if (other != candidate && is_in_progress(other) &&
            (other->member->drift != DRIFT_MACHINE || !is_in_progress(candidate)))
            wait = other->decision->state->on_trial_since || wait == WAIT_QUEUED ? WAIT_QUEUED
                                                                                 : WAIT_BUDGET;
    }
    return !wait || gate_wait(candidate, wait);
}

static void begin_verification(Planning *planning, Candidate *candidate)
{
    MemberState *state = candidate->decision->state;
    state->on_trial_since = candidate->member->health == MEMBER_STOPPED && !state->on_trial_since
                                ? 0
                                : planning->view->now_s;
    state->unready_since = 0;
    state->restarted = FALSE;
    planning_has_reached(planning, state->on_trial_since + planning->policy->ready_timeout_s);
}

static void update_never_run(Planning *planning, Candidate *candidate)
{
    if (gate_check_blockers(planning, candidate)) {
        gate_take_step(planning, candidate);
        if (candidate->member->health != MEMBER_BLOCKED)
            begin_verification(planning, candidate);
    } else if (candidate->member->removal != REMOVAL_NEVER && !planning->view->is_cordoned) {
        g_clear_error(&candidate->decision->blocker);
        gate_propose(candidate, STEP_REPLACE);
        gate_take_step(planning, candidate);
    }
}

static void update_in_place(Planning *planning, const GPtrArray *ranked)
{
    Budget budget = count_budget(planning);
    gboolean has_checked = FALSE, has_chosen = FALSE;
    for (guint i = 0; i < ranked->len; i++) {
        Candidate *candidate = ranked->pdata[i];
        if (!propose_vm_change(planning, candidate, STEP_UPDATE))
            continue;
        if (!candidate->member->has_run) {
            update_never_run(planning, candidate);
            continue;
        }
        /* Check the first member early, so that a blocker is reported before the window opens. */
        gboolean is_first = !has_checked && !planning->is_in_flight;
        has_checked = TRUE;
        if ((is_first && !check_blockers(planning, &budget, candidate)) ||
            !gate_check_rules(planning, candidate) ||
            (has_chosen && !gate_wait(candidate, WAIT_QUEUED)) ||
            !check_one_at_a_time(planning, candidate) ||
            !check_budget(planning, &budget, candidate) ||
            (!is_first && !check_blockers(planning, &budget, candidate)))
            continue;

        has_chosen = TRUE;
        if (gate_check_drain(planning, candidate)) {
            gate_take_step(planning, candidate);
            begin_verification(planning, candidate);
        }
    }
}

static void update_policy(Planning *planning, Candidate *candidate)
{
    candidate->decision->step =
        candidate->member->drift == DRIFT_STOPS ? STEP_STOP : STEP_UPDATE_POLICY;
    if (check_rollout_enabled(planning, candidate) &&
        gate_propose(candidate, candidate->decision->step) &&
        gate_check_rules(planning, candidate) && gate_check_drain(planning, candidate))
        gate_take_step(planning, candidate);
    if (candidate->is_chosen && candidate->member->drift == DRIFT_STOPS)
        candidate->is_available = FALSE;
}

void plan_rollout(Planning *planning)
{
    for (guint i = 0; i < planning->candidates->len; i++) {
        Candidate *candidate = planning->candidates->pdata[i];
        if (!candidate->decision->step && candidate->member->drift != DRIFT_NONE &&
            candidate->member->drift != DRIFT_MACHINE)
            update_policy(planning, candidate);
    }
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_rollout);
    if (planning->policy->mode == UPDATE_POLICY_RECREATE)
        replace_outdated(planning, ranked);
    else
        update_in_place(planning, ranked);
}
