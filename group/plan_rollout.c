/* Which outdated instances are updated or replaced next. */
#include "group/planning.h"

typedef struct {
    int available;
    int standing; /* Those that stay, but for new ones that are not available yet. */
    gboolean has_met_obstacle;
} Budget;

static gboolean is_under_way(const Seat *seat)
{
    return seat->member->has_run &&
           (seat->verdict->record.trial_since_s || seat->member->is_updating);
}

static gboolean serves(const Seat *seat)
{
    const Member *member = seat->member;
    return member->health == HEALTH_READY &&
           !(member->is_updating && seat->verdict->record.trial_since_s);
}

static int rank_for_roll(const Seat *seat)
{
    if (seat->member->lag != LAG_HEAVY || seat->verdict->step)
        return -1;
    if (is_under_way(seat))
        return 0;
    if (seat_is_draining(seat))
        return 1;
    if (!serves(seat))
        return 2;
    return seat->member->removal == REMOVAL_FIRST ? 3 : 4;
}

static Budget count_budget(Planning *planning)
{
    Budget budget = { 0 };
    for (guint i = 0; i < planning->seats->len; i++) {
        const Seat *seat = planning->seats->pdata[i];
        gboolean is_outdated = seat->member->lag == LAG_HEAVY;
        budget.available += seat->is_available;
        budget.standing +=
            seat->verdict->step != STEP_REMOVE && (is_outdated || seat->is_available);
        planning->is_in_flight |= seat->verdict->record.trial_since_s && !is_outdated;
    }
    return budget;
}

static int least_available(const Planning *planning)
{
    return planning->policy->replicas - planning->policy->max_unavailable;
}

static gboolean pass_switches(const Planning *planning, Seat *seat)
{
    if (planning->policy->mode == ROLL_MANUAL)
        return gate_hold(seat, WAIT_ROLL_MANUAL);
    return !planning->policy->is_paused || gate_hold(seat, WAIT_ROLL_PAUSED);
}

static gboolean propose_heavy(const Planning *planning, Seat *seat, GroupStep step)
{
    seat->verdict->step = step;
    return pass_switches(planning, seat) && gate_propose(seat, step) &&
           (!planning->plan->is_halted || gate_hold(seat, WAIT_ROLL_HALTED));
}

static gboolean pass_budget(const Planning *planning, const Budget *budget, Seat *seat)
{
    /* Or the roll would scale down in the place of the one that was chosen for that. */
    if (planning->has_surplus)
        return gate_hold(seat, WAIT_TURN);
    return !serves(seat) || budget->available - seat->is_available >= least_available(planning) ||
           gate_hold(seat, planning->is_in_flight ? WAIT_TURN : WAIT_BUDGET);
}

/* What stands in the way of one is likely to for all, and asking is dear. */
static gboolean pass_obstacles(Planning *planning, Budget *budget, Seat *seat)
{
    if (budget->has_met_obstacle)
        return gate_hold(seat, WAIT_TURN);
    budget->has_met_obstacle = !gate_pass_obstacles(planning, seat);
    return !budget->has_met_obstacle;
}

/* Even those that are down go only a few at a time: the new class may be no better. */
static gboolean pass_pace(const Planning *planning, const Budget *budget, Seat *seat)
{
    return serves(seat) || budget->standing - 1 >= least_available(planning) ||
           (!planning->is_in_flight && planning->staying >= planning->policy->replicas) ||
           gate_hold(seat, planning->is_in_flight ? WAIT_TURN : WAIT_BUDGET);
}

static void replace(Planning *planning, const GPtrArray *ranked)
{
    GroupRecord *record = &planning->plan->record;
    Budget budget = count_budget(planning);
    int successors = record->expansion, left = 0;
    for (guint i = 0; i < ranked->len; i++) {
        Seat *seat = ranked->pdata[i];
        if (!propose_heavy(planning, seat, STEP_REPLACE) || !gate_pass_rules(planning, seat))
            continue;
        left++;
        if (!gate_is_harmless(seat) &&
            !(pass_budget(planning, &budget, seat) && pass_pace(planning, &budget, seat) &&
              (successors > 0 || pass_obstacles(planning, &budget, seat))))
            continue;

        budget.available -= seat->is_available;
        budget.standing--;
        successors--;
        planning->is_in_flight = TRUE;
        if (!gate_pass_drain(planning, seat))
            continue;
        gate_take(planning, seat);
        record->expansion = MAX(record->expansion - 1, 0);
        left--;
    }
    if (!planning->has_surplus)
        planning->wanted_expansion = MIN(left, planning->policy->max_expansion);
}

/* One that is outdated again must not wait for another such, or neither would go first. */
static gboolean pass_turn(const Planning *planning, Seat *seat)
{
    Wait wait = WAIT_NONE;
    for (guint i = 0; i < planning->seats->len; i++) {
        const Seat *other = planning->seats->pdata[i];
        if (other != seat && is_under_way(other) &&
            (other->member->lag != LAG_HEAVY || !is_under_way(seat)))
            wait =
                other->verdict->record.trial_since_s || wait == WAIT_TURN ? WAIT_TURN : WAIT_BUDGET;
    }
    return !wait || gate_hold(seat, wait);
}

static void begin_trial(Planning *planning, Seat *seat)
{
    MemberRecord *record = &seat->verdict->record;
    record->trial_since_s = seat->member->health == HEALTH_STOPPED && !record->trial_since_s
                                ? 0
                                : planning->view->now_s;
    record->unready_since_s = 0;
    record->was_restarted = FALSE;
    planning_has_reached(planning, record->trial_since_s + planning->policy->ready_timeout_s);
}

static void update_unused(Planning *planning, Seat *seat)
{
    if (gate_pass_obstacles(planning, seat)) {
        gate_take(planning, seat);
        if (seat->member->health != HEALTH_LACKING)
            begin_trial(planning, seat);
    } else if (seat->member->removal != REMOVAL_NEVER && !planning->view->is_cordoned) {
        g_clear_error(&seat->verdict->obstacle);
        gate_propose(seat, STEP_REPLACE);
        gate_take(planning, seat);
    }
}

static void update_in_place(Planning *planning, const GPtrArray *ranked)
{
    Budget budget = count_budget(planning);
    gboolean has_asked = FALSE, has_chosen = FALSE;
    for (guint i = 0; i < ranked->len; i++) {
        Seat *seat = ranked->pdata[i];
        if (!propose_heavy(planning, seat, STEP_UPDATE))
            continue;
        if (!seat->member->has_run) {
            update_unused(planning, seat);
            continue;
        }
        /* The first is asked ahead of time, so that a refusal does not wait for the window. */
        gboolean is_first = !has_asked && !planning->is_in_flight;
        has_asked = TRUE;
        if ((is_first && !pass_obstacles(planning, &budget, seat)) ||
            !gate_pass_rules(planning, seat) || (has_chosen && !gate_hold(seat, WAIT_TURN)) ||
            !pass_turn(planning, seat) || !pass_budget(planning, &budget, seat) ||
            (!is_first && !pass_obstacles(planning, &budget, seat)))
            continue;

        has_chosen = TRUE;
        if (gate_pass_drain(planning, seat)) {
            gate_take(planning, seat);
            begin_trial(planning, seat);
        }
    }
}

static void refresh(Planning *planning, Seat *seat)
{
    seat->verdict->step = seat->member->lag == LAG_STOP ? STEP_STOP : STEP_REFRESH;
    if (pass_switches(planning, seat) && gate_propose(seat, seat->verdict->step) &&
        gate_pass_rules(planning, seat) && gate_pass_drain(planning, seat))
        gate_take(planning, seat);
    if (seat->is_chosen && seat->member->lag == LAG_STOP)
        seat->is_available = FALSE;
}

void plan_roll(Planning *planning)
{
    for (guint i = 0; i < planning->seats->len; i++) {
        Seat *seat = planning->seats->pdata[i];
        if (!seat->verdict->step && seat->member->lag != LAG_NONE && seat->member->lag != LAG_HEAVY)
            refresh(planning, seat);
    }
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_roll);
    if (planning->policy->mode == ROLL_RECREATE)
        replace(planning, ranked);
    else
        update_in_place(planning, ranked);
}
