/* Property tests that run the group planner in randomized simulations. */
#include "tests/unit/group/simulation.h"
#include "tests/unit/test.h"

enum {
    START_S = 1000000,
    /* Each instance may need a window for its step and for a repair, and a slow deletion. */
    SETTLE_S = 12 * 3600,
};

static void start(Simulation *sim)
{
    sim->now_s = START_S;
    sim->capacity = MAX_INSTANCES;
    sim_randomize_spec(sim);
    sim_settle(sim);
}

static void inject_events(Simulation *sim, int events)
{
    for (int i = 0; i < events; i++) {
        sim_wait(sim, sim_random(sim, 0, sim_one_in(sim, 4) ? 900 : 60));
        do
            sim_inject_event(sim);
        while (sim_one_in(sim, 5));
        sim_settle(sim);
    }
}

static void require_convergence(Simulation *sim)
{
    sim_settle(sim);
    REQUIRE(sim, !sim_wait(sim, SETTLE_S));
    REQUIRE(sim, sim->count == sim->policy.replicas);
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        REQUIRE(sim, inst->member.health == MEMBER_READY && sim_drift(sim, inst) == DRIFT_NONE);
    REQUIRE(sim, sim_state_is_empty(sim) && !sim->is_halted);

    guint actions = sim->actions;
    sim_wait(sim, sim_random(sim, 1, SETTLE_S));
    sim_settle(sim);
    REQUIRE(sim, sim->actions == actions && !sim->requeue_s);
}

static void run_random_events(Simulation *sim)
{
    start(sim);
    inject_events(sim, sim_random(sim, 1, 60));
    sim_clear_faults(sim);
    require_convergence(sim);
}

static int count_untouched(const Simulation *sim, gint64 below_index)
{
    int count = 0;
    for (const SimInstance *inst = sim->instances; inst < END(sim); inst++)
        count +=
            inst->member.index < below_index && !inst->disruptions && !inst->member.is_deleting;
    return count;
}

static void restart_agent_randomly(Simulation *sim)
{
    sim_settle(sim);
    for (int i = sim_random(sim, 0, 3); i > 0; i--) {
        sim_wait(sim, sim_random(sim, 0, 400));
        sim_restart_agent(sim);
    }
}

static void roll_out_bad_class_and_revert(Simulation *sim)
{
    const GroupPolicy *policy = &sim->policy;
    start(sim);
    sim->policy.replicas++;
    sim_clear_faults(sim);
    require_convergence(sim);

    /* Guests of a bad class start if its number is odd, and otherwise do not. */
    sim->revisions += sim_random(sim, 0, 1);
    gint64 first_new = sim->next_index;
    sim_edit_class(sim, FALSE);
    restart_agent_randomly(sim);
    sim_wait(sim, SETTLE_S);
    int untouched = count_untouched(sim, first_new);
    REQUIRE(sim, sim->is_halted && untouched >= policy->replicas - policy->max_unavailable);

    guint actions = sim->actions;
    sim_wait(sim, SETTLE_S);
    REQUIRE(sim, sim->is_halted && sim->actions == actions);

    sim_revert_class(sim);
    require_convergence(sim);
    REQUIRE(sim, count_untouched(sim, first_new) == untouched);
}

static void break_one_instance(Simulation *sim)
{
    start(sim);
    sim->policy.replicas++;
    sim->policy.repair_enabled = TRUE;
    sim_clear_faults(sim);
    require_convergence(sim);

    gint64 first_new = sim->next_index;
    gboolean is_permanent = sim->policy.mode == UPDATE_POLICY_RECREATE && sim_one_in(sim, 2);
    sim->instances[sim_random(sim, 0, sim->count - 1)].fault =
        is_permanent ? FAULT_PERMANENT : FAULT_UNTIL_RESTART;
    restart_agent_randomly(sim);
    require_convergence(sim);
    REQUIRE(sim, sim->next_index == first_new + is_permanent);
    REQUIRE(sim, count_untouched(sim, first_new) == sim->policy.replicas - 1);
}

static guint32 number_from_environment(const char *name, guint32 fallback)
{
    const char *text = g_getenv(name);
    return text ? (guint32)g_ascii_strtoull(text, NULL, 10) : fallback;
}

/* $DVPNODE_GROUP_SEEDS sets the number of simulations. $DVPNODE_GROUP_SEED runs only that seed, and
 * prints its plans. Returns whether enough have run to expect every outcome. */
static gboolean run_simulations(void (*scenario)(Simulation *sim), guint32 default_count,
                                Coverage *coverage)
{
    guint32 only = number_from_environment("DVPNODE_GROUP_SEED", 0);
    guint32 count =
        number_from_environment("DVPNODE_GROUP_SEEDS", g_test_thorough() ? 50000 : default_count);
    for (guint32 seed = only ? only : 1; seed <= (only ? only : count); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Simulation sim = {
            .seed = seed, .random = random, .coverage = coverage, .is_traced = only != 0
        };
        scenario(&sim);
        for (SimInstance *inst = sim.instances; inst < END(&sim); inst++)
            typed_free(inst->member.state);
        typed_clear(&sim.state);
    }
    g_test_message("%u plans", coverage->plans);
    return !only && count >= default_count;
}

TEST(invariants_hold_and_the_group_converges_after_random_events)
{
    Coverage coverage = { 0 };
    if (!run_simulations(run_random_events, 1500, &coverage))
        return;
    for (int step = 0; step < STEP_COUNT; step++)
        g_assert_cmpuint(coverage.steps[step], >, 0);
    for (int wait = 0; wait < WAIT_COUNT; wait++)
        g_assert_cmpuint(coverage.waits[wait], >, 0);
    g_assert_cmpuint(coverage.repairs_by_replacing, >, 0);
    g_assert_cmpuint(coverage.halts, >, 0);
    g_assert_cmpuint(coverage.lacks_capacity, >, 0);
    g_assert_cmpuint(coverage.not_created, >, 0);
    g_assert_cmpuint(coverage.unremovable, >, 0);
}

TEST(repair_fixes_one_instance_and_leaves_the_rest)
{
    run_simulations(break_one_instance, 200, &(Coverage){ 0 });
}

TEST(a_bad_class_halts_the_rollout_and_a_revert_restores_the_group)
{
    run_simulations(roll_out_bad_class_and_revert, 300, &(Coverage){ 0 });
}
