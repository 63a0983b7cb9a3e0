#include "tests/unit/group/simulation.h"

static void draw_budgets(World *world)
{
    GroupPolicy *policy = &world->policy;
    gboolean recreates = policy->mode == ROLLOUT_RECREATE;
    policy->max_unavailable = recreates ? world_draw(world, 0, 2) : 1;
    policy->max_expansion = recreates ? world_draw(world, !policy->max_unavailable, 2) : 0;
}

static void draw_mode(World *world)
{
    world->policy.mode = world_one_in(world, 8)   ? ROLLOUT_MANUAL
                         : world_one_in(world, 2) ? ROLLOUT_IN_PLACE
                                                  : ROLLOUT_RECREATE;
    draw_budgets(world);
}

static void draw_replicas(World *world)
{
    world->policy.replicas = world_draw(world, 0, 6);
}

static void draw_limits(World *world)
{
    GroupPolicy *policy = &world->policy;
    policy->min_ready_s = world_one_in(world, 2) ? 0 : world_draw(world, 1, 90);
    policy->ready_timeout_s = world_draw(world, 200, 600);
    policy->repairs = !world_one_in(world, 5);
    policy->unready_s = world_draw(world, 30, 400);
    policy->repair_interval_s = world_draw(world, 1, 400);
}

static void draw_approval(World *world)
{
    world->policy.needs_approval = world_one_in(world, 4);
    world->approves_all = world_one_in(world, 3);
}

static void draw_window(World *world)
{
    world->window_period_s = world_one_in(world, 3) ? world_draw(world, 600, 2000) : 0;
    world->window_open_s = world_draw(world, 60, 500);
}

static void draw_drain(World *world)
{
    world->policy.drain_timeout_s = world_one_in(world, 3) ? world_draw(world, 30, 200) : 0;
    world->policy.halts_undrained = world_one_in(world, 3);
    world->drainer = (Drainer)world_draw(world, DRAINER_PROMPT, DRAINER_ABSENT);
}

static void draw_room(World *world)
{
    world->room =
        world_one_in(world, 2) ? MAX_INSTANCES : world->policy.replicas + world_draw(world, -1, 1);
    world->hides_room = world_one_in(world, 8);
}

void world_draw_spec(World *world)
{
    draw_replicas(world);
    draw_mode(world);
    draw_limits(world);
    draw_approval(world);
    draw_window(world);
    draw_drain(world);
}

void world_edit_class(World *world, gboolean is_good)
{
    world->former_class = world->class;
    world->revisions++;
    world->class.spec = is_good ? world->revisions : -world->revisions;
}

void world_revert_class(World *world)
{
    Revision reverted = world->class;
    world->class = world->former_class;
    world->former_class = reverted;
}

static void edit_spec(World *world)
{
    world_edit_class(world, !world_one_in(world, 3));
}

static void edit_labels(World *world)
{
    world->class.labels = ++world->revisions;
    world->class.stops = world_one_in(world, 4);
}

static void draw_pause(World *world)
{
    world->policy.is_paused = world_one_in(world, 3);
}

static void draw_cordon(World *world)
{
    world->is_cordoned = world_one_in(world, 3);
}

static void draw_blocker(World *world)
{
    world->has_blocker = world_one_in(world, 3);
}

static void lose_commit(World *world)
{
    world->loses_commit = TRUE;
}

static void fail(World *world, Instance *it)
{
    it->fault = (Fault)world_draw(world, FAULT_PASSING, FAULT_LASTING);
    it->heals_s = it->fault == FAULT_PASSING ? world->now_s + world_draw(world, 1, 600) : 0;
}

static void fail_many(World *world)
{
    for (Instance *it = world->instances; it < END(world); it++)
        if (!world_one_in(world, 3))
            fail(world, it);
}

static void switch_power(World *world G_GNUC_UNUSED, Instance *it)
{
    it->is_stopped_by_hand = !it->is_stopped_by_hand;
}

static void reboot(World *world, Instance *it)
{
    if (it->is.health == HEALTH_READY || it->is.health == HEALTH_UNREADY)
        world_boot(world, it);
}

static void switch_pause(World *world G_GNUC_UNUSED, Instance *it)
{
    it->is.is_paused = !it->is.is_paused;
}

/* A second call is a migration that fails. */
static void migrate(World *world, Instance *it)
{
    it->is.is_migrating = !it->is.is_migrating;
    it->leaves_s = it->is.is_migrating ? world->now_s + world_draw(world, 10, 400) : 0;
}

static void mark_removal(World *world, Instance *it)
{
    it->is.removal = (Removal)world_draw(world, REMOVAL_FIRST, REMOVAL_NEVER);
}

static void approve(World *world G_GNUC_UNUSED, Instance *it)
{
    it->is.is_approved = TRUE;
}

static void switch_blocker(World *world G_GNUC_UNUSED, Instance *it)
{
    it->has_blocker = !it->has_blocker;
}

static const struct {
    int weight;
    void (*to_group)(World *world);
    void (*to_instance)(World *world, Instance *instance);
} events[] = {
    { 8, draw_replicas },       { 10, edit_spec },
    { 4, world_revert_class },  { 3, edit_labels },
    { 2, draw_mode },           { 2, draw_budgets },
    { 1, draw_limits },         { 3, draw_pause },
    { 2, draw_approval },       { 2, draw_window },
    { 2, draw_drain },          { 3, draw_room },
    { 2, draw_cordon },         { 2, draw_blocker },
    { 3, world_restart_agent }, { 3, lose_commit },
    { 1, fail_many },           { 7, NULL, fail },
    { 3, NULL, switch_power },  { 1, NULL, reboot },
    { 2, NULL, switch_pause },  { 2, NULL, migrate },
    { 2, NULL, world_delete },  { 4, NULL, mark_removal },
    { 4, NULL, approve },       { 1, NULL, switch_blocker },
};

void world_disturb(World *world)
{
    int total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        total += events[i].weight;
    size_t chosen = 0;
    for (int lot = world_draw(world, 1, total); lot > events[chosen].weight; chosen++)
        lot -= events[chosen].weight;

    if (events[chosen].to_group) {
        events[chosen].to_group(world);
    } else if (world->count) {
        Instance *it = &world->instances[world_draw(world, 0, world->count - 1)];
        if (!it->is.is_deleting)
            events[chosen].to_instance(world, it);
    }
}

void world_calm(World *world)
{
    if (world->class.spec < 0)
        world_edit_class(world, TRUE);
    if (world->class.stops)
        world->class = (Revision){ world->class.spec, ++world->revisions };
    while (world->policy.mode == ROLLOUT_MANUAL)
        draw_mode(world);
    world->policy.is_paused = world->is_cordoned = world->has_blocker = world->hides_room = FALSE;
    int min_room = MAX(world->count, world->policy.replicas + !world->policy.max_unavailable);
    world->room = world_one_in(world, 2) ? min_room : MAX_INSTANCES;
    world->approves_all = TRUE;

    /* A step needs a drain that ends inside the window. */
    world->window_open_s = MAX(world->window_open_s, world->policy.drain_timeout_s + 1);
    if (world->policy.halts_undrained)
        world->drainer = DRAINER_PROMPT;
    for (Instance *it = world->instances; it < END(world); it++) {
        it->is_stopped_by_hand = it->is.is_paused = it->has_blocker = FALSE;
        if (it->is.removal == REMOVAL_NEVER)
            it->is.removal = REMOVAL_USUAL;
        if (it->fault != FAULT_PASSING)
            it->fault = FAULT_NONE;
        if (it->drain_asked_s && world->drainer == DRAINER_PROMPT)
            it->drains_s = world->now_s + 1;
    }
}
