#include "tests/unit/group/simulation.h"
#include "tests/unit/test.h"

enum {
    START_S = 1000000,
    /* Each instance may need a window for its step and for a repair, and a slow deletion. */
    SETTLE_S = 12 * 3600,
};

static void start(World *world)
{
    world->now_s = START_S;
    world->room = MAX_INSTANCES;
    world_draw_spec(world);
    world_react(world);
}

static void stir(World *world, int events)
{
    for (int i = 0; i < events; i++) {
        world_wait(world, world_draw(world, 0, world_one_in(world, 4) ? 900 : 60));
        do
            world_disturb(world);
        while (world_one_in(world, 5));
        world_react(world);
    }
}

static void require_convergence(World *world)
{
    world_react(world);
    REQUIRE(world, !world_wait(world, SETTLE_S));
    REQUIRE(world, world->count == world->policy.replicas);
    for (const Instance *it = world->instances; it < END(world); it++)
        REQUIRE(world, it->is.health == HEALTH_READY && world_lag(world, it) == DRIFT_NONE);
    REQUIRE(world, world_has_no_records(world) && !world->is_halted);

    guint actions = world->actions;
    world_wait(world, world_draw(world, 1, SETTLE_S));
    world_react(world);
    REQUIRE(world, world->actions == actions && !world->wake_s);
}

static void live_through_anything(World *world)
{
    start(world);
    stir(world, world_draw(world, 1, 60));
    world_calm(world);
    require_convergence(world);
}

static int count_untouched(const World *world, gint64 below_index)
{
    int count = 0;
    for (const Instance *it = world->instances; it < END(world); it++)
        count += it->is.index < below_index && !it->disruptions && !it->is.is_deleting;
    return count;
}

static void restart_agent_at_times(World *world)
{
    world_react(world);
    for (int i = world_draw(world, 0, 3); i > 0; i--) {
        world_wait(world, world_draw(world, 0, 400));
        world_restart_agent(world);
    }
}

static void roll_a_bad_class_and_revert(World *world)
{
    const GroupPolicy *policy = &world->policy;
    start(world);
    world->policy.replicas++;
    world_calm(world);
    require_convergence(world);

    /* Of the bad classes, odd ones start and even ones do not. */
    world->revisions += world_draw(world, 0, 1);
    gint64 first_new = world->next_index;
    world_edit_class(world, FALSE);
    restart_agent_at_times(world);
    world_wait(world, SETTLE_S);
    int untouched = count_untouched(world, first_new);
    REQUIRE(world, world->is_halted && untouched >= policy->replicas - policy->max_unavailable);

    guint actions = world->actions;
    world_wait(world, SETTLE_S);
    REQUIRE(world, world->is_halted && world->actions == actions);

    world_revert_class(world);
    require_convergence(world);
    REQUIRE(world, count_untouched(world, first_new) == untouched);
}

static void break_one_instance(World *world)
{
    start(world);
    world->policy.replicas++;
    world->policy.repairs = TRUE;
    world_calm(world);
    require_convergence(world);

    gint64 first_new = world->next_index;
    gboolean lasts = world->policy.mode == ROLLOUT_RECREATE && world_one_in(world, 2);
    world->instances[world_draw(world, 0, world->count - 1)].fault =
        lasts ? FAULT_LASTING : FAULT_UNTIL_RESTART;
    restart_agent_at_times(world);
    require_convergence(world);
    REQUIRE(world, world->next_index == first_new + lasts);
    REQUIRE(world, count_untouched(world, first_new) == world->policy.replicas - 1);
}

static guint32 number_from_environment(const char *name, guint32 otherwise)
{
    const char *text = g_getenv(name);
    return text ? (guint32)g_ascii_strtoull(text, NULL, 10) : otherwise;
}

/* $DVPNODE_GROUP_SEEDS says how many worlds to try. $DVPNODE_GROUP_SEED picks one, and prints its
 * plans. Returns whether there were enough for everything to come up. */
static gboolean try_worlds(void (*story)(World *world), guint32 usual, Tally *tally)
{
    guint32 only = number_from_environment("DVPNODE_GROUP_SEED", 0);
    guint32 count =
        number_from_environment("DVPNODE_GROUP_SEEDS", g_test_thorough() ? 50000 : usual);
    for (guint32 seed = only ? only : 1; seed <= (only ? only : count); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        story(&(World){ .seed = seed, .random = random, .tally = tally, .is_traced = only != 0 });
    }
    g_test_message("%u plans", tally->plans);
    return !only && count >= usual;
}

TEST(the_rules_hold_and_the_group_converges_whatever_happens)
{
    Tally tally = { 0 };
    if (!try_worlds(live_through_anything, 1500, &tally))
        return;
    for (int step = 0; step < STEP_COUNT; step++)
        g_assert_cmpuint(tally.steps[step], >, 0);
    for (int wait = 0; wait < WAIT_COUNT; wait++)
        g_assert_cmpuint(tally.waits[wait], >, 0);
    g_assert_cmpuint(tally.repairs_by_replacing, >, 0);
    g_assert_cmpuint(tally.halts, >, 0);
    g_assert_cmpuint(tally.lacks_spare, >, 0);
    g_assert_cmpuint(tally.unmade, >, 0);
    g_assert_cmpuint(tally.unremovable, >, 0);
}

TEST(repair_mends_one_instance_and_leaves_the_rest)
{
    try_worlds(break_one_instance, 200, &(Tally){ 0 });
}

TEST(a_bad_class_halts_the_roll_and_a_revert_brings_the_group_back)
{
    try_worlds(roll_a_bad_class_and_revert, 300, &(Tally){ 0 });
}
