/* The order in which a plan is made, and the records that it keeps. */
#include "group/planning.h"

static int compare_seats(gconstpointer a, gconstpointer b, gpointer data)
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
    g_ptr_array_sort_with_data(ranked, compare_seats, (gpointer)&rank);
    return ranked;
}

gboolean planning_has_reached(Planning *planning, gint64 time_s)
{
    gint64 *wake_s = &planning->plan->requeue_s;
    if (time_s <= planning->view->now_s)
        return TRUE;
    *wake_s = *wake_s ? MIN(*wake_s, time_s) : time_s;
    return FALSE;
}

static gboolean is_steady(Planning *planning, const Member *member)
{
    return member->health == HEALTH_READY && !member->is_updating &&
           (member->ready_since_s > planning->view->now_s ||
            planning_has_reached(planning, member->ready_since_s + planning->policy->min_ready_s));
}

static void follow_health(Planning *planning, Candidate *candidate)
{
    const Member *member = candidate->member;
    MemberState *record = &candidate->decision->state;
    gboolean was_out = record->verifying_since_s || record->was_restarted;
    gboolean steady = is_steady(planning, member);
    candidate->is_available = steady && !member->is_migrating;

    if (steady || (member->is_kept_off && !member->is_updating)) {
        record->verifying_since_s = 0;
        record->is_new = FALSE;
    }
    if ((member->health == HEALTH_READY && !member->is_updating) ||
        member->health == HEALTH_STOPPED)
        record->was_restarted = FALSE;
    if (was_out && !record->verifying_since_s && !record->was_restarted)
        record->drain_since_s = 0;

    if (member->health == HEALTH_UNREADY && !record->unready_since_s)
        record->unready_since_s = planning->view->now_s;
    else if (member->health != HEALTH_UNREADY && member->health != HEALTH_CHANGING)
        record->unready_since_s = 0;
}

/* One that is ready only has its minReadySeconds to wait out. */
static void judge_trial(Planning *planning, Candidate *candidate)
{
    const Member *member = candidate->member;
    gint64 since_s = candidate->decision->state.verifying_since_s;
    candidate->decision->has_failed_verification =
        since_s && member->drift != DRIFT_MACHINE &&
        (member->health != HEALTH_READY || member->is_updating) &&
        planning_has_reached(planning, since_s + planning->policy->ready_timeout_s);
    planning->plan->is_halted |= candidate->decision->has_failed_verification;
}

static void add_seat(Planning *planning, const Member *member, Decision *decision)
{
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){ member, decision };
    g_ptr_array_add(planning->candidates, candidate);
    planning->staying++;

    /* A clock that was set back must not stretch a wait. */
    MemberState *record = &decision->state;
    gint64 now_s = planning->view->now_s;
    record->verifying_since_s = MIN(record->verifying_since_s, now_s);
    record->unready_since_s = MIN(record->unready_since_s, now_s);
    record->drain_since_s = MIN(record->drain_since_s, now_s);
    if (planning->view->health_is_stale) {
        record->unready_since_s = 0;
        return;
    }
    follow_health(planning, candidate);
    judge_trial(planning, candidate);
}

/* Ends a drain and an approval whose step is off. */
static void close_record(Planning *planning, Candidate *candidate)
{
    Decision *decision = candidate->decision;
    MemberState *record = &decision->state;
    if (decision->step == STEP_REFRESH && decision->wait == WAIT_NONE)
        return;
    if (!candidate->is_chosen && !record->verifying_since_s && !record->was_restarted)
        record->drain_since_s = 0;

    gboolean waits = decision->wait != WAIT_NONE;
    decision->spends_approval =
        candidate->member->is_approved && !waits && (decision->step || record->approval_has_step);
    record->approval_has_step = candidate->member->is_approved && waits;
    if (waits)
        planning_has_reached(planning, planning->view->window.changes_s);
}

static void verdict_clear(gpointer decision)
{
    g_clear_error(&((Decision *)decision)->blocker);
}

GroupPlan group_plan(const GroupView *view)
{
    GroupPlan plan = { g_array_new(FALSE, TRUE, sizeof(Decision)), .state = view->state };
    g_array_set_clear_func(plan.decisions, verdict_clear);
    g_array_set_size(plan.decisions, view->count);
    plan.state.last_repair_s = MIN(plan.state.last_repair_s, view->now_s);

    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    Planning planning = { view, &view->policy, &plan, candidates };
    for (guint i = 0; i < view->count; i++) {
        Decision *decision = &g_array_index(plan.decisions, Decision, i);
        decision->state = view->members[i].state;
        if (view->members[i].is_deleting)
            planning.is_in_flight = TRUE;
        else
            add_seat(&planning, &view->members[i], decision);
    }

    if (!view->health_is_stale) {
        plan_removals(&planning);
        plan_rollout(&planning);
        plan_repairs(&planning);
        for (guint i = 0; i < candidates->len; i++)
            close_record(&planning, candidates->pdata[i]);
    }
    plan_creations(&planning);
    return plan;
}

void group_plan_clear(GroupPlan *plan)
{
    g_clear_pointer(&plan->decisions, g_array_unref);
}
