/* What every step on an instance has to pass, whether it scales, rolls or repairs. */
#include "base/error.h"
#include "group/planning.h"

static gboolean deletes(GroupStep step)
{
    return step == STEP_REPLACE || step == STEP_REMOVE;
}

gboolean seat_is_draining(const Seat *seat)
{
    const MemberRecord *record = &seat->verdict->record;
    return record->drain_since_s && !record->trial_since_s && !record->was_restarted;
}

gboolean gate_hold(Seat *seat, Wait wait)
{
    seat->verdict->wait = wait;
    return FALSE;
}

gboolean gate_is_harmless(const Seat *seat)
{
    const Member *member = seat->member;
    const MemberRecord *record = &seat->verdict->record;
    GroupStep step = seat->verdict->step;
    if (!member->has_run || step == STEP_REFRESH)
        return TRUE;
    if (member->health == HEALTH_STOPPED && !deletes(step))
        return TRUE;
    /* The roll has put it out of service already. But only a new one has no disks to lose. */
    return record->trial_since_s && (member->health != HEALTH_READY || member->is_updating) &&
           (step == STEP_UPDATE || record->is_new);
}

gboolean gate_propose(Seat *seat, GroupStep step)
{
    seat->verdict->step = step;
    seat->verdict->wait = WAIT_NONE;
    if (seat->member->is_paused || seat->member->is_migrating)
        return gate_hold(seat, WAIT_HELD);
    if (deletes(step) && seat->member->removal == REMOVAL_NEVER)
        return gate_hold(seat, WAIT_PROTECTED);
    return TRUE;
}

gboolean gate_pass_rules(Planning *planning, Seat *seat)
{
    if (gate_is_harmless(seat))
        return TRUE;
    if (planning->policy->needs_approval && !seat->member->is_approved)
        return gate_hold(seat, WAIT_APPROVAL);
    if (planning->view->window.is_open)
        return TRUE;
    seat->verdict->until_s = planning->view->window.changes_s;
    return gate_hold(seat, WAIT_WINDOW);
}

gboolean gate_pass_obstacles(Planning *planning, Seat *seat)
{
    const GroupView *view = planning->view;
    Verdict *verdict = seat->verdict;
    gboolean passes = view->can_follow(seat->member, verdict->step, view->data, &verdict->obstacle);
    if (passes && verdict->step == STEP_REPLACE && view->is_cordoned)
        passes = fail(&verdict->obstacle, ERROR_CONFLICT, "the host is cordoned");
    return passes || gate_hold(seat, WAIT_OBSTACLE);
}

gboolean gate_pass_drain(Planning *planning, Seat *seat)
{
    const GroupPolicy *policy = planning->policy;
    MemberRecord *record = &seat->verdict->record;
    seat->is_chosen = TRUE;
    if (!policy->drain_timeout_s || gate_is_harmless(seat) ||
        seat->member->health == HEALTH_STOPPED)
        return TRUE;
    /* An answer that is older than the request is none. */
    if (record->drain_since_s && seat->member->is_drained)
        return TRUE;
    if (!record->drain_since_s)
        record->drain_since_s = planning->view->now_s;

    gint64 deadline_s = record->drain_since_s + policy->drain_timeout_s;
    if (planning_has_reached(planning, deadline_s))
        return !policy->halts_undrained || gate_hold(seat, WAIT_DRAIN_TIMED_OUT);
    seat->verdict->until_s = deadline_s;
    return gate_hold(seat, WAIT_DRAIN);
}

void gate_take(Planning *planning, Seat *seat)
{
    seat->is_chosen = TRUE;
    planning->staying -= deletes(seat->verdict->step);
}
