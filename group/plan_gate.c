/* The checks that every step must pass, whether for scaling, a rollout or a repair. */
#include "base/error.h"
#include "group/planning.h"

static gboolean step_deletes(GroupStep step)
{
    return step == STEP_REPLACE || step == STEP_REMOVE;
}

gboolean candidate_is_draining(const Candidate *candidate)
{
    const MemberState *state = candidate->decision->state;
    return state->drain_requested_at && !state->on_trial_since && !state->restarted;
}

gboolean gate_wait(Candidate *candidate, Wait wait)
{
    candidate->decision->wait = wait;
    return FALSE;
}

gboolean gate_is_harmless(const Candidate *candidate)
{
    const Member *member = candidate->member;
    const MemberState *state = candidate->decision->state;
    GroupStep step = candidate->decision->step;
    if (!member->has_run || step == STEP_UPDATE_POLICY)
        return TRUE;
    if (member->health == MEMBER_STOPPED && !step_deletes(step))
        return TRUE;
    /* The rollout has already taken it out of service, so another update is harmless. Deletion is
     * harmless only for a new instance, which has no data to lose. */
    return state->on_trial_since && (member->health != MEMBER_READY || member->is_updating) &&
           (step == STEP_UPDATE || state->new);
}

gboolean gate_propose(Candidate *candidate, GroupStep step)
{
    candidate->decision->step = step;
    candidate->decision->wait = WAIT_NONE;
    if (candidate->member->is_paused || candidate->member->is_migrating)
        return gate_wait(candidate, WAIT_INSTANCE_PAUSED);
    if (step_deletes(step) && candidate->member->removal == REMOVAL_NEVER)
        return gate_wait(candidate, WAIT_PROTECTED);
    return TRUE;
}

gboolean gate_check_rules(Planning *planning, Candidate *candidate)
{
    if (gate_is_harmless(candidate))
        return TRUE;
    if (planning->policy->needs_approval && !candidate->member->is_approved)
        return gate_wait(candidate, WAIT_APPROVAL);
    if (planning->view->window.is_open)
        return TRUE;
    candidate->decision->until_s = planning->view->window.changes_s;
    return gate_wait(candidate, WAIT_WINDOW);
}

gboolean gate_check_blockers(Planning *planning, Candidate *candidate)
{
    const GroupView *view = planning->view;
    Decision *decision = candidate->decision;
    gboolean passes =
        view->check_step(candidate->member, decision->step, view->data, &decision->blocker);
    if (passes && decision->step == STEP_REPLACE && view->is_cordoned)
        passes = fail(&decision->blocker, ERROR_CONFLICT, "the host is cordoned");
    return passes || gate_wait(candidate, WAIT_BLOCKER);
}

gboolean gate_check_drain(Planning *planning, Candidate *candidate)
{
    const GroupPolicy *policy = planning->policy;
    MemberState *state = candidate->decision->state;
    candidate->is_chosen = TRUE;
    if (!policy->drain_timeout_s || gate_is_harmless(candidate) ||
        candidate->member->health == MEMBER_STOPPED)
        return TRUE;
    /* A "drained" annotation that predates the request does not count. */
    if (state->drain_requested_at && candidate->member->is_drained)
        return TRUE;
    if (!state->drain_requested_at)
        state->drain_requested_at = planning->view->now_s;

    gint64 deadline_s = state->drain_requested_at + policy->drain_timeout_s;
    if (planning_has_reached(planning, deadline_s))
        return !policy->halts_on_drain_timeout || gate_wait(candidate, WAIT_DRAIN_TIMED_OUT);
    candidate->decision->until_s = deadline_s;
    return gate_wait(candidate, WAIT_DRAIN);
}

void gate_take_step(Planning *planning, Candidate *candidate)
{
    candidate->is_chosen = TRUE;
    planning->remaining -= step_deletes(candidate->decision->step);
}
