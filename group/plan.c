/* Runs the planner's phases in order, and maintains each member's state. */
#include "group/planning.h"

static int compare_candidates(gconstpointer a, gconstpointer b, gpointer data)
{
    int (*rank)(const Candidate *) = *(int (**)(const Candidate *))data;
    const Candidate *first = *(Candidate *const *)a, *second = *(Candidate *const *)b;
    if (rank(first) != rank(second))
        return rank(first) - rank(second);
    if (first->member->created_s != second->member->created_s)
        return first->member->created_s > second->member->created_s ? -1 : 1;
    return (first->member->index < second->member->index) -
           (first->member->index > second->member->index);
}

GPtrArray *planning_rank(const Planning *planning, int (*rank)(const Candidate *candidate))
{
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < planning->candidates->len; i++)
        if (rank(planning->candidates->pdata[i]) >= 0)
            g_ptr_array_add(ranked, planning->candidates->pdata[i]);
    g_ptr_array_sort_with_data(ranked, compare_candidates, (gpointer)&rank);
    return ranked;
}

gboolean planning_has_reached(Planning *planning, gint64 time_s)
{
    gint64 *requeue_s = &planning->plan->requeue_s;
    if (time_s <= planning->view->now_s)
        return TRUE;
    *requeue_s = *requeue_s ? MIN(*requeue_s, time_s) : time_s;
    return FALSE;
}

static gboolean is_steady(Planning *planning, const Member *member)
{
    return member->health == MEMBER_READY && !member->is_updating &&
           (member->ready_since_s > planning->view->now_s ||
            planning_has_reached(planning, member->ready_since_s + planning->policy->min_ready_s));
}

static void track_health(Planning *planning, Candidate *candidate)
{
    const Member *member = candidate->member;
    MemberState *state = candidate->decision->state;
    gboolean was_out_of_service = state->on_trial_since || state->restarted;
    gboolean steady = is_steady(planning, member);
    candidate->is_available = steady && !member->is_migrating;

    if (steady || (member->is_kept_off && !member->is_updating)) {
        state->on_trial_since = 0;
        state->new = FALSE;
    }
    if ((member->health == MEMBER_READY && !member->is_updating) ||
        member->health == MEMBER_STOPPED)
        state->restarted = FALSE;
    if (was_out_of_service && !state->on_trial_since && !state->restarted)
        state->drain_requested_at = 0;

    if (member->health == MEMBER_UNREADY && !state->unready_since)
        state->unready_since = planning->view->now_s;
    else if (member->health != MEMBER_UNREADY && member->health != MEMBER_CHANGING)
        state->unready_since = 0;
}

/* A member that is ready cannot time out: it only has to wait for minReadySeconds. */
static void check_verification(Planning *planning, Candidate *candidate)
{
    const Member *member = candidate->member;
    gint64 since_s = candidate->decision->state->on_trial_since;
    candidate->decision->has_failed_verification =
        since_s && member->drift != DRIFT_MACHINE &&
        (member->health != MEMBER_READY || member->is_updating) &&
        planning_has_reached(planning, since_s + planning->policy->ready_timeout_s);
    planning->plan->is_halted |= candidate->decision->has_failed_verification;
}

static void add_candidate(Planning *planning, const Member *member, Decision *decision)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){ member, decision };
    g_ptr_array_add(planning->candidates, candidate);
    planning->remaining++;

    /* A clock that was set back must not lengthen a wait. */
    MemberState *state = decision->state;
    gint64 now_s = planning->view->now_s;
    state->on_trial_since = MIN(state->on_trial_since, now_s);
    state->unready_since = MIN(state->unready_since, now_s);
    state->drain_requested_at = MIN(state->drain_requested_at, now_s);
    if (planning->view->health_is_stale) {
        state->unready_since = 0;
        return;
    }
    track_health(planning, candidate);
    check_verification(planning, candidate);
}

/* Withdraws a drain request, and consumes an approval, once their step no longer needs them. */
static void expire_drain_and_approval(Planning *planning, Candidate *candidate)
{
    Decision *decision = candidate->decision;
    MemberState *state = decision->state;
    if (decision->step == STEP_UPDATE_POLICY && decision->wait == WAIT_NONE)
        return;
    if (!candidate->is_chosen && !state->on_trial_since && !state->restarted)
        state->drain_requested_at = 0;

    gboolean waits = decision->wait != WAIT_NONE;
    decision->consumes_approval =
        candidate->member->is_approved && !waits && (decision->step || state->approved);
    state->approved = candidate->member->is_approved && waits;
    if (waits)
        planning_has_reached(planning, planning->view->window.changes_s);
}

static void decision_clear(gpointer data)
{
    Decision *decision = data;
    g_clear_error(&decision->blocker);
    typed_free(decision->state);
}

GroupPlan group_plan(const GroupView *view)
{
    GroupPlan plan = { g_array_new(FALSE, TRUE, sizeof(Decision)),
                       .new_state = g_new0(MemberState, 1), .state = typed_dup(view->state) };
    g_array_set_clear_func(plan.decisions, decision_clear);
    g_array_set_size(plan.decisions, view->count);
    plan.state->last_repair_at = MIN(plan.state->last_repair_at, view->now_s);

    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    Planning planning = { view, &view->policy, &plan, candidates };
    for (guint i = 0; i < view->count; i++) {
        Decision *decision = &g_array_index(plan.decisions, Decision, i);
        decision->state = typed_dup(view->members[i].state);
        if (view->members[i].is_deleting)
            planning.is_in_flight = TRUE;
        else
            add_candidate(&planning, &view->members[i], decision);
    }

    if (!view->health_is_stale) {
        plan_removals(&planning);
        plan_rollout(&planning);
        plan_repairs(&planning);
        for (guint i = 0; i < candidates->len; i++)
            expire_drain_and_approval(&planning, candidates->pdata[i]);
    }
    plan_creations(&planning);
    return plan;
}

void group_plan_clear(GroupPlan *plan)
{
    g_clear_pointer(&plan->decisions, g_array_unref);
    g_clear_pointer(&plan->new_state, typed_free_member_state);
    g_clear_pointer(&plan->state, typed_free_rollout_state);
}
