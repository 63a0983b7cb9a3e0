/* The order in which a plan is made, and the records that it keeps. */
#include "group/planning.h"

static int compare_seats(gconstpointer a, gconstpointer b, gpointer data)
{
    int (*rank)(const Seat *) = *(int (**)(const Seat *))data;
    const Seat *first = *(Seat *const *)a, *second = *(Seat *const *)b;
    if (rank(first) != rank(second))
        return rank(first) - rank(second);
    if (first->member->created_s != second->member->created_s)
        return first->member->created_s > second->member->created_s ? -1 : 1;
    return (first->member->index < second->member->index) -
           (first->member->index > second->member->index);
}

GPtrArray *planning_rank(const Planning *planning, int (*rank)(const Seat *seat))
{
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < planning->seats->len; i++)
        if (rank(planning->seats->pdata[i]) >= 0)
            g_ptr_array_add(ranked, planning->seats->pdata[i]);
    g_ptr_array_sort_with_data(ranked, compare_seats, (gpointer)&rank);
    return ranked;
}

gboolean planning_has_reached(Planning *planning, gint64 time_s)
{
    gint64 *wake_s = &planning->plan->wake_s;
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

static void follow_health(Planning *planning, Seat *seat)
{
    const Member *member = seat->member;
    MemberRecord *record = &seat->verdict->record;
    gboolean was_out = record->trial_since_s || record->was_restarted;
    gboolean steady = is_steady(planning, member);
    seat->is_available = steady && !member->is_migrating;

    if (steady || (member->is_kept_off && !member->is_updating)) {
        record->trial_since_s = 0;
        record->is_new = FALSE;
    }
    if ((member->health == HEALTH_READY && !member->is_updating) ||
        member->health == HEALTH_STOPPED)
        record->was_restarted = FALSE;
    if (was_out && !record->trial_since_s && !record->was_restarted)
        record->drain_since_s = 0;

    if (member->health == HEALTH_UNREADY && !record->unready_since_s)
        record->unready_since_s = planning->view->now_s;
    else if (member->health != HEALTH_UNREADY && member->health != HEALTH_CHANGING)
        record->unready_since_s = 0;
}

/* One that is ready only has its minReadySeconds to wait out. */
static void judge_trial(Planning *planning, Seat *seat)
{
    const Member *member = seat->member;
    gint64 since_s = seat->verdict->record.trial_since_s;
    seat->verdict->has_failed_trial =
        since_s && member->lag != LAG_HEAVY &&
        (member->health != HEALTH_READY || member->is_updating) &&
        planning_has_reached(planning, since_s + planning->policy->ready_timeout_s);
    planning->plan->is_halted |= seat->verdict->has_failed_trial;
}

static void add_seat(Planning *planning, const Member *member, Verdict *verdict)
{
    Seat *seat = g_new(Seat, 1);
    *seat = (Seat){ member, verdict };
    g_ptr_array_add(planning->seats, seat);
    planning->staying++;

    /* A clock that was set back must not stretch a wait. */
    MemberRecord *record = &verdict->record;
    gint64 now_s = planning->view->now_s;
    record->trial_since_s = MIN(record->trial_since_s, now_s);
    record->unready_since_s = MIN(record->unready_since_s, now_s);
    record->drain_since_s = MIN(record->drain_since_s, now_s);
    if (planning->view->is_blind) {
        record->unready_since_s = 0;
        return;
    }
    follow_health(planning, seat);
    judge_trial(planning, seat);
}

/* Ends a drain and an approval whose step is off. */
static void close_record(Planning *planning, Seat *seat)
{
    Verdict *verdict = seat->verdict;
    MemberRecord *record = &verdict->record;
    if (verdict->step == STEP_REFRESH && verdict->wait == WAIT_NONE)
        return;
    if (!seat->is_chosen && !record->trial_since_s && !record->was_restarted)
        record->drain_since_s = 0;

    gboolean waits = verdict->wait != WAIT_NONE;
    verdict->spends_approval =
        seat->member->is_approved && !waits && (verdict->step || record->approval_has_step);
    record->approval_has_step = seat->member->is_approved && waits;
    if (waits)
        planning_has_reached(planning, planning->view->window.changes_s);
}

static void verdict_clear(gpointer verdict)
{
    g_clear_error(&((Verdict *)verdict)->obstacle);
}

GroupPlan group_plan(const GroupView *view)
{
    GroupPlan plan = { g_array_new(FALSE, TRUE, sizeof(Verdict)), .record = view->record };
    g_array_set_clear_func(plan.verdicts, verdict_clear);
    g_array_set_size(plan.verdicts, view->count);
    plan.record.last_repair_s = MIN(plan.record.last_repair_s, view->now_s);

    g_autoptr(GPtrArray) seats = g_ptr_array_new_with_free_func(g_free);
    Planning planning = { view, &view->policy, &plan, seats };
    for (guint i = 0; i < view->count; i++) {
        Verdict *verdict = &g_array_index(plan.verdicts, Verdict, i);
        verdict->record = view->members[i].record;
        if (view->members[i].is_deleting)
            planning.is_in_flight = TRUE;
        else
            add_seat(&planning, &view->members[i], verdict);
    }

    if (!view->is_blind) {
        plan_removals(&planning);
        plan_roll(&planning);
        plan_repairs(&planning);
        for (guint i = 0; i < seats->len; i++)
            close_record(&planning, seats->pdata[i]);
    }
    plan_creations(&planning);
    return plan;
}

void group_plan_clear(GroupPlan *plan)
{
    g_clear_pointer(&plan->verdicts, g_array_unref);
}
