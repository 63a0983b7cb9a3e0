#include "tests/unit/group/simulation.h"

int sim_random(Simulation *sim, int min, int max)
{
    return g_rand_int_range(sim->random, min, max + 1);
}

gboolean sim_one_in(Simulation *sim, int odds)
{
    return sim_random(sim, 1, odds) == 1;
}

Drift sim_drift(const Simulation *sim, const SimInstance *inst)
{
    if (inst->revision.spec != sim->class.spec)
        return DRIFT_MACHINE;
    if (inst->revision.labels == sim->class.labels)
        return DRIFT_NONE;
    return sim->class.stops && inst->member.health != MEMBER_STOPPED ? DRIFT_STOPS : DRIFT_POLICY;
}

WindowState sim_window(const Simulation *sim)
{
    if (!sim->window_period_s)
        return (WindowState){ .is_open = TRUE };
    gint64 into_s = sim->now_s % sim->window_period_s;
    gboolean is_open = into_s < sim->window_open_s;
    gint64 edge_s = is_open ? sim->window_open_s : sim->window_period_s;
    return (WindowState){ is_open, sim->now_s - into_s + edge_s };
}

int sim_spare(const Simulation *sim)
{
    int spare = sim->capacity;
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        spare -= inst->member.health != MEMBER_BLOCKED && inst->member.health != MEMBER_STOPPED;
    return MAX(spare, 0);
}

void sim_boot(Simulation *sim, SimInstance *inst)
{
    inst->member.health = MEMBER_CHANGING;
    inst->member.ready_since_s = 0;
    inst->boots_s = sim->now_s + sim_random(sim, 1, 100);
    if (inst->fault == FAULT_UNTIL_RESTART)
        inst->fault = FAULT_NONE;
}

void sim_delete(Simulation *sim, SimInstance *inst)
{
    inst->member.is_deleting = TRUE;
    inst->leaves_s = sim->now_s + sim_random(sim, 1, sim_one_in(sim, 5) ? 900 : 30);
}

/* Returns TRUE once, when the timer is due. */
static gboolean timer_fires(const Simulation *sim, gint64 *timer_s)
{
    if (!*timer_s || *timer_s > sim->now_s)
        return FALSE;
    *timer_s = 0;
    return TRUE;
}

static void run_guest(Simulation *sim, SimInstance *inst)
{
    Member *member = &inst->member;
    if (timer_fires(sim, &inst->heals_s))
        inst->fault = FAULT_NONE;
    if (timer_fires(sim, &inst->drains_s))
        member->is_drained = TRUE;

    if (inst->is_stopped_manually || inst->revision.stops) {
        member->health = MEMBER_STOPPED;
        member->is_updating = FALSE;
        inst->boots_s = 0;
    } else if (member->health == MEMBER_STOPPED || member->health == MEMBER_BLOCKED) {
        member->health = MEMBER_BLOCKED;
        if (sim_spare(sim))
            sim_boot(sim, inst);
    } else if (member->health != MEMBER_CHANGING || timer_fires(sim, &inst->boots_s)) {
        member->health = inst->fault || inst->revision.spec < 0 ? MEMBER_UNREADY : MEMBER_READY;
        /* Half of the bad classes do not even start. */
        member->has_run |= inst->revision.spec >= 0 || inst->revision.spec % 2;
        member->is_updating &= member->health != MEMBER_READY;
    }
    member->is_kept_off = inst->revision.stops;
    if (member->health != MEMBER_READY)
        member->ready_since_s = 0;
    else if (!member->ready_since_s)
        member->ready_since_s = sim->now_s;
}

static void run_host(Simulation *sim)
{
    int kept = 0;
    for (SimInstance *inst = sim->instances; inst < END(sim); inst++)
        if (!timer_fires(sim, &inst->leaves_s))
            sim->instances[kept++] = *inst;
        else
            typed_free(inst->member.state);
    sim->count = kept;
    /* The second iteration allocates the capacity that the first has freed. */
    for (int pass = 0; pass < 2; pass++)
        for (SimInstance *inst = sim->instances; inst < END(sim); inst++)
            run_guest(sim, inst);
}

void sim_settle(Simulation *sim)
{
    for (int round = 0;; round++) {
        REQUIRE(sim, round < 4 * MAX_INSTANCES);
        run_host(sim);
        guint actions = sim->actions;
        sim_run_agent(sim);
        if (sim->actions == actions)
            return;
    }
}

static gint64 earliest(gint64 a_s, gint64 b_s)
{
    return a_s && b_s ? MIN(a_s, b_s) : MAX(a_s, b_s);
}

/* A window that opens or closes is not an event: the planner must request a requeue for it. */
static gint64 next_event_s(const Simulation *sim)
{
    gint64 next_s = sim->requeue_s;
    next_s = earliest(next_s, sim->down_until_s > sim->now_s ? sim->down_until_s : 0);
    next_s = earliest(next_s, sim->stale_until_s > sim->now_s ? sim->stale_until_s : 0);
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        next_s = earliest(next_s, earliest(earliest(inst->boots_s, inst->heals_s),
                                           earliest(inst->leaves_s, inst->drains_s)));
    return next_s;
}

gboolean sim_wait(Simulation *sim, gint64 duration_s)
{
    gint64 end_s = sim->now_s + duration_s;
    while (sim->now_s < end_s) {
        gint64 next_s = next_event_s(sim), stop_s = earliest(next_s, end_s);
        if (stop_s - 1 > sim->now_s) {
            sim->now_s = stop_s - 1;
            sim_check_idle(sim);
        }
        sim->now_s = stop_s;
        if (stop_s == next_s)
            sim_settle(sim);
    }
    return next_event_s(sim) != 0;
}
