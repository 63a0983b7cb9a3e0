/* Which unready instance is restarted or replaced next. */
#include "group/planning.h"

static int rank_for_repair(const Candidate *candidate)
{
    const Decision *decision = candidate->decision;
    if (!decision->state.unready_since_s || decision->state.verifying_since_s ||
        candidate->is_chosen || decision->step == STEP_REMOVE || candidate->member->is_paused ||
        candidate->member->is_migrating)
        return -1;
    if (candidate_is_draining(candidate))
        return 0;
    /* Restarts first: they are cheap, and show whether more is called for. */
    return decision->state.was_restarted ? 2 : 1;
}

static gboolean is_mostly_unhealthy(const Planning *planning)
{
    int should_run = 0, unhealthy = 0;
    for (guint i = 0; i < planning->candidates->len; i++) {
        const Member *member = ((Candidate *)planning->candidates->pdata[i])->member;
        gboolean counts = (member->has_run || member->health == HEALTH_UNREADY) &&
                          member->health != HEALTH_STOPPED;
        should_run += counts;
        unhealthy += counts && member->health != HEALTH_READY;
    }
    return unhealthy > 1 && 2 * unhealthy > should_run;
}

/* Its successor would have the class that the roll is holding back. */
static gboolean pass_mode(const Planning *planning, Candidate *candidate)
{
    if (planning->policy->mode != ROLLOUT_RECREATE)
        return gate_wait(candidate, WAIT_REPAIR_FAILED);
    if (planning->plan->is_halted)
        return gate_wait(candidate, WAIT_ROLLOUT_HALTED);
    return !planning->policy->is_paused || candidate->member->drift != DRIFT_MACHINE ||
           gate_wait(candidate, WAIT_ROLLOUT_PAUSED);
}

static gboolean pass_interval(Planning *planning, Candidate *candidate)
{
    gint64 last_s = planning->plan->state.last_repair_s;
    gint64 next_s = last_s + planning->policy->repair_interval_s;
    if (!last_s || planning_has_reached(planning, next_s))
        return TRUE;
    candidate->decision->until_s = next_s;
    return gate_wait(candidate, WAIT_REPAIR_INTERVAL);
}

/* `hold` is why none can be repaired now, or WAIT_NONE. */
static void repair(Planning *planning, Candidate *candidate, Wait hold)
{
    MemberState *record = &candidate->decision->state;
    gboolean replaces = record->was_restarted;
    *candidate->decision =
        (Decision){ replaces ? STEP_REPLACE : STEP_RESTART, .is_repair = TRUE, .state = *record };
    if ((replaces && !pass_mode(planning, candidate)) ||
        !gate_propose(candidate, candidate->decision->step) ||
        (hold && !gate_wait(candidate, hold)) || !pass_interval(planning, candidate) ||
        !gate_check_rules(planning, candidate) ||
        (replaces && !gate_check_blockers(planning, candidate)) ||
        !gate_check_drain(planning, candidate))
        return;
    /* A start is never cut short. One with GPUs can take minutes. */
    if (candidate->member->health == HEALTH_CHANGING) {
        gate_wait(candidate, WAIT_TURN);
        return;
    }
    gate_take(planning, candidate);
    record->was_restarted = TRUE;
    record->unready_since_s = 0;
    planning->plan->state.last_repair_s = planning->view->now_s;
}

void plan_repairs(Planning *planning)
{
    if (!planning->policy->repairs)
        return;
    Wait hold = is_mostly_unhealthy(planning) ? WAIT_REPAIR_HELD_OFF : WAIT_NONE;
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_repair);
    for (guint i = 0; i < ranked->len; i++) {
        Candidate *candidate = ranked->pdata[i];
        Decision of_roll = *candidate->decision;
        if (!planning_has_reached(planning,
                                  of_roll.state.unready_since_s + planning->policy->unready_s))
            continue;

        repair(planning, candidate, hold);
        if (candidate->is_chosen)
            hold = WAIT_TURN;
        /* If both wait, the roll's step says more: it would mend the instance too. */
        if (of_roll.step && !candidate->is_chosen) {
            g_clear_error(&candidate->decision->blocker);
            *candidate->decision = of_roll;
        } else {
            g_clear_error(&of_roll.blocker);
        }
    }
}
