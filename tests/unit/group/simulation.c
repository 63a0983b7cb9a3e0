#include "tests/unit/group/simulation.h"

int world_draw(World *world, int min, int max)
{
    return g_rand_int_range(world->random, min, max + 1);
}

gboolean world_one_in(World *world, int odds)
{
    return world_draw(world, 1, odds) == 1;
}

Drift world_lag(const World *world, const Instance *it)
{
    if (it->revision.spec != world->class.spec)
        return DRIFT_MACHINE;
    if (it->revision.labels == world->class.labels)
        return DRIFT_NONE;
    return world->class.stops && it->is.health != HEALTH_STOPPED ? DRIFT_STOPS : DRIFT_POLICY;
}

WindowState world_window(const World *world)
{
    if (!world->window_period_s)
        return (WindowState){ .is_open = TRUE };
    gint64 into_s = world->now_s % world->window_period_s;
    gboolean is_open = into_s < world->window_open_s;
    gint64 edge_s = is_open ? world->window_open_s : world->window_period_s;
    return (WindowState){ is_open, world->now_s - into_s + edge_s };
}

int world_spare(const World *world)
{
    int spare = world->room;
    for (const Instance *it = world->instances; it < END(world); it++)
        spare -= it->is.health != HEALTH_BLOCKED && it->is.health != HEALTH_STOPPED;
    return MAX(spare, 0);
}

void world_boot(World *world, Instance *it)
{
    it->is.health = HEALTH_CHANGING;
    it->is.ready_since_s = 0;
    it->boots_s = world->now_s + world_draw(world, 1, 100);
    if (it->fault == FAULT_UNTIL_RESTART)
        it->fault = FAULT_NONE;
}

void world_delete(World *world, Instance *it)
{
    it->is.is_deleting = TRUE;
    it->leaves_s = world->now_s + world_draw(world, 1, world_one_in(world, 5) ? 900 : 30);
}

/* TRUE once, when its time has come. */
static gboolean rings(const World *world, gint64 *timer_s)
{
    if (!*timer_s || *timer_s > world->now_s)
        return FALSE;
    *timer_s = 0;
    return TRUE;
}

static void run_guest(World *world, Instance *it)
{
    Member *is = &it->is;
    if (rings(world, &it->heals_s))
        it->fault = FAULT_NONE;
    if (rings(world, &it->drains_s))
        is->is_drained = TRUE;

    if (it->is_stopped_by_hand || it->revision.stops) {
        is->health = HEALTH_STOPPED;
        is->is_updating = FALSE;
        it->boots_s = 0;
    } else if (is->health == HEALTH_STOPPED || is->health == HEALTH_BLOCKED) {
        is->health = HEALTH_BLOCKED;
        if (world_spare(world))
            world_boot(world, it);
    } else if (is->health != HEALTH_CHANGING || rings(world, &it->boots_s)) {
        is->health = it->fault || it->revision.spec < 0 ? HEALTH_UNREADY : HEALTH_READY;
        /* Half of the bad classes do not even start. */
        is->has_run |= it->revision.spec >= 0 || it->revision.spec % 2;
        is->is_updating &= is->health != HEALTH_READY;
    }
    is->is_kept_off = it->revision.stops;
    if (is->health != HEALTH_READY)
        is->ready_since_s = 0;
    else if (!is->ready_since_s)
        is->ready_since_s = world->now_s;
}

static void run_host(World *world)
{
    int kept = 0;
    for (Instance *it = world->instances; it < END(world); it++)
        if (!rings(world, &it->leaves_s))
            world->instances[kept++] = *it;
    world->count = kept;
    /* The second pass hands on the room that the first has freed. */
    for (int pass = 0; pass < 2; pass++)
        for (Instance *it = world->instances; it < END(world); it++)
            run_guest(world, it);
}

void world_react(World *world)
{
    for (int round = 0;; round++) {
        REQUIRE(world, round < 4 * MAX_INSTANCES);
        run_host(world);
        guint actions = world->actions;
        world_run_agent(world);
        if (world->actions == actions)
            return;
    }
}

static gint64 sooner(gint64 a_s, gint64 b_s)
{
    return a_s && b_s ? MIN(a_s, b_s) : MAX(a_s, b_s);
}

/* A window that opens or closes is no event: the planner has to ask to be woken for it. */
static gint64 next_event_s(const World *world)
{
    gint64 next_s = world->wake_s;
    next_s = sooner(next_s, world->returns_s > world->now_s ? world->returns_s : 0);
    next_s = sooner(next_s, world->sees_s > world->now_s ? world->sees_s : 0);
    for (const Instance *it = world->instances; it < END(world); it++)
        next_s = sooner(
            next_s, sooner(sooner(it->boots_s, it->heals_s), sooner(it->leaves_s, it->drains_s)));
    return next_s;
}

gboolean world_wait(World *world, gint64 duration_s)
{
    gint64 end_s = world->now_s + duration_s;
    while (world->now_s < end_s) {
        gint64 next_s = next_event_s(world), stop_s = sooner(next_s, end_s);
        if (stop_s - 1 > world->now_s) {
            world->now_s = stop_s - 1;
            world_check_sleep(world);
        }
        world->now_s = stop_s;
        if (stop_s == next_s)
            world_react(world);
    }
    return next_event_s(world) != 0;
}
