/* Decides which unready instance to restart or replace next. */
#include "group/planning.h"

static int rank_for_repair(const Candidate *candidate)
{
    const Decision *decision = candidate->decision;
    if (!decision->state->unready_since || decision->state->on_trial_since ||
        candidate->is_chosen || decision->step == STEP_REMOVE || candidate->member->is_paused ||
        candidate->member->is_migrating)
        return -1;
    if (candidate_is_draining(candidate))
        return 0;
    /* Restarts go first: they are cheap, and show whether a replacement is needed. */
    return decision->state->restarted ? 2 : 1;
}

static gboolean is_mostly_unhealthy(const Planning *planning)
{
    int should_run = 0, unhealthy = 0;
    for (guint i = 0; i < planning->candidates->len; i++) {
        const Member *member = ((Candidate *)planning->candidates->pdata[i])->member;
        gboolean counts = (member->has_run || member->health == MEMBER_UNREADY) &&
                          member->health != MEMBER_STOPPED;
        should_run += counts;
        unhealthy += counts && member->health != MEMBER_READY;
    }
    return unhealthy > 1 && 2 * unhealthy > should_run;
}

/* A replacement would get the new class, which a halted or paused rollout is holding back. */
static gboolean check_may_replace(const Planning *planning, Candidate *candidate)
{
    if (planning->policy->mode != UPDATE_POLICY_RECREATE)
        return gate_wait(candidate, WAIT_REPAIR_FAILED);
    if (planning->plan->is_halted)
        return gate_wait(candidate, WAIT_ROLLOUT_HALTED);
    return !planning->policy->is_paused || candidate->member->drift != DRIFT_MACHINE ||
           gate_wait(candidate, WAIT_ROLLOUT_PAUSED);
}

static gboolean check_interval(Planning *planning, Candidate *candidate)
{
    gint64 last_s = planning->plan->state->last_repair_at;
    gint64 next_s = last_s + planning->policy->repair_interval_s;
    if (!last_s || planning_has_reached(planning, next_s))
        return TRUE;
    candidate->decision->until_s = next_s;
    return gate_wait(candidate, WAIT_REPAIR_INTERVAL);
}

/* `group_wait` is the reason why no instance can be repaired now, or WAIT_NONE. */
static void repair(Planning *planning, Candidate *candidate, Wait group_wait)
{
    MemberState *state = candidate->decision->state;
    gboolean replaces = state->restarted;
    *candidate->decision =
        (Decision){ replaces ? STEP_REPLACE : STEP_RESTART, .is_repair = TRUE, .state = state };
    if ((replaces && !check_may_replace(planning, candidate)) ||
        !gate_propose(candidate, candidate->decision->step) ||
        (group_wait && !gate_wait(candidate, group_wait)) || !check_interval(planning, candidate) ||
        !gate_check_rules(planning, candidate) ||
        (replaces && !gate_check_blockers(planning, candidate)) ||
        !gate_check_drain(planning, candidate))
        return;
    /* Never interrupt a start, which can take minutes for a VM with GPUs. */
    if (candidate->member->health == MEMBER_CHANGING) {
        gate_wait(candidate, WAIT_QUEUED);
        return;
    }
    gate_take_step(planning, candidate);
    state->restarted = TRUE;
    state->unready_since = 0;
    planning->plan->state->last_repair_at = planning->view->now_s;
}

void plan_repairs(Planning *planning)
{
    if (!planning->policy->repair_enabled)
        return;
    Wait group_wait = is_mostly_unhealthy(planning) ? WAIT_REPAIR_HELD_OFF : WAIT_NONE;
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_repair);
    for (guint i = 0; i < ranked->len; i++) {
        Candidate *candidate = ranked->pdata[i];
        Decision rollout_decision = *candidate->decision;
        if (!planning_has_reached(planning, rollout_decision.state->unready_since +
                                                planning->policy->unready_s))
            continue;

        repair(planning, candidate, group_wait);
        if (candidate->is_chosen)
            group_wait = WAIT_QUEUED;
        /* If both steps must wait, report the rollout's: it would also repair the instance. */
        if (rollout_decision.step && !candidate->is_chosen) {
            g_clear_error(&candidate->decision->blocker);
            *candidate->decision = rollout_decision;
        } else {
            g_clear_error(&rollout_decision.blocker);
        }
    }
}
