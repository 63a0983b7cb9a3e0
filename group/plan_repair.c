/* Which unready instance is restarted or replaced next. */
#include "group/planning.h"

static int rank_for_repair(const Seat *seat)
{
    const Verdict *verdict = seat->verdict;
    if (!verdict->record.unready_since_s || verdict->record.trial_since_s || seat->is_chosen ||
        verdict->step == STEP_REMOVE || seat->member->is_paused || seat->member->is_migrating)
        return -1;
    if (seat_is_draining(seat))
        return 0;
    /* Restarts first: they are cheap, and show whether more is called for. */
    return verdict->record.was_restarted ? 2 : 1;
}

static gboolean is_mostly_unhealthy(const Planning *planning)
{
    int should_run = 0, unhealthy = 0;
    for (guint i = 0; i < planning->seats->len; i++) {
        const Member *member = ((Seat *)planning->seats->pdata[i])->member;
        gboolean counts = (member->has_run || member->health == HEALTH_UNREADY) &&
                          member->health != HEALTH_STOPPED;
        should_run += counts;
        unhealthy += counts && member->health != HEALTH_READY;
    }
    return unhealthy > 1 && 2 * unhealthy > should_run;
}

/* Its successor would have the class that the roll is holding back. */
static gboolean pass_mode(const Planning *planning, Seat *seat)
{
    if (planning->policy->mode != ROLL_RECREATE)
        return gate_hold(seat, WAIT_REPAIR_FAILED);
    if (planning->plan->is_halted)
        return gate_hold(seat, WAIT_ROLL_HALTED);
    return !planning->policy->is_paused || seat->member->lag != LAG_HEAVY ||
           gate_hold(seat, WAIT_ROLL_PAUSED);
}

static gboolean pass_interval(Planning *planning, Seat *seat)
{
    gint64 last_s = planning->plan->record.last_repair_s;
    gint64 next_s = last_s + planning->policy->repair_interval_s;
    if (!last_s || planning_has_reached(planning, next_s))
        return TRUE;
    seat->verdict->until_s = next_s;
    return gate_hold(seat, WAIT_REPAIR_INTERVAL);
}

/* `hold` is why none can be repaired now, or WAIT_NONE. */
static void repair(Planning *planning, Seat *seat, Wait hold)
{
    MemberRecord *record = &seat->verdict->record;
    gboolean replaces = record->was_restarted;
    *seat->verdict =
        (Verdict){ replaces ? STEP_REPLACE : STEP_RESTART, .is_repair = TRUE, .record = *record };
    if ((replaces && !pass_mode(planning, seat)) || !gate_propose(seat, seat->verdict->step) ||
        (hold && !gate_hold(seat, hold)) || !pass_interval(planning, seat) ||
        !gate_pass_rules(planning, seat) || (replaces && !gate_pass_obstacles(planning, seat)) ||
        !gate_pass_drain(planning, seat))
        return;
    /* A start is never cut short. One with GPUs can take minutes. */
    if (seat->member->health == HEALTH_CHANGING) {
        gate_hold(seat, WAIT_TURN);
        return;
    }
    gate_take(planning, seat);
    record->was_restarted = TRUE;
    record->unready_since_s = 0;
    planning->plan->record.last_repair_s = planning->view->now_s;
}

void plan_repairs(Planning *planning)
{
    if (!planning->policy->repairs)
        return;
    Wait hold = is_mostly_unhealthy(planning) ? WAIT_REPAIR_HELD_OFF : WAIT_NONE;
    g_autoptr(GPtrArray) ranked = planning_rank(planning, rank_for_repair);
    for (guint i = 0; i < ranked->len; i++) {
        Seat *seat = ranked->pdata[i];
        Verdict of_roll = *seat->verdict;
        if (!planning_has_reached(planning,
                                  of_roll.record.unready_since_s + planning->policy->unready_s))
            continue;

        repair(planning, seat, hold);
        if (seat->is_chosen)
            hold = WAIT_TURN;
        /* If both wait, the roll's step says more: it would mend the instance too. */
        if (of_roll.step && !seat->is_chosen) {
            g_clear_error(&seat->verdict->obstacle);
            *seat->verdict = of_roll;
        } else {
            g_clear_error(&of_roll.obstacle);
        }
    }
}
