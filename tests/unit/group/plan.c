#include "group/plan.h"

#include "tests/unit/test.h"

enum {
    NOW_S = 100000,
};

/* Three ready instances, the last the newest, on a host with room for `spare` more. */
typedef struct {
    GroupView view;
    Member members[4];
    int spare;
    gboolean has_blocker;
    GroupPlan plan;
} Pool;

static void pool_free(Pool *pool)
{
    group_plan_clear(&pool->plan);
    g_free(pool);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pool, pool_free)

static int count_spare(int max, gpointer pool)
{
    return MIN(max, ((Pool *)pool)->spare);
}

static gboolean can_follow(const Member *member G_GNUC_UNUSED, GroupStep step G_GNUC_UNUSED,
                           gpointer pool, GError **error)
{
    if (((Pool *)pool)->has_blocker)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "no image");
    return !((Pool *)pool)->has_blocker;
}

static Pool *pool_new(RolloutMode mode, Drift drift)
{
    Pool *pool = g_new0(Pool, 1);
    pool->view = (GroupView){
        .policy = { .replicas = 3,
                    .mode = mode,
                    .max_unavailable = mode != ROLLOUT_RECREATE,
                    .max_expansion = mode == ROLLOUT_RECREATE,
                    .ready_timeout_s = 600,
                    .repairs = TRUE,
                    .unready_s = 600,
                    .repair_interval_s = 300 },
        .members = pool->members,
        .count = 3,
        .now_s = NOW_S,
        .window = { .is_open = TRUE },
        .count_spare = count_spare,
        .can_follow = can_follow,
        .data = pool,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pool->members); i++)
        pool->members[i] = (Member){ .index = (gint64)i,
                                     .created_s = 1 + (gint64)i,
                                     .ready_since_s = 10,
                                     .drift = drift,
                                     .removal = REMOVAL_USUAL,
                                     .has_run = TRUE };
    return pool;
}

static const Decision *decision(const Pool *pool, int i)
{
    return &g_array_index(pool->plan.decisions, Decision, i);
}

/* Keeps the records, and takes no step. */
static void plan(Pool *pool)
{
    group_plan_clear(&pool->plan);
    pool->plan = group_plan(&pool->view);
    pool->view.state = pool->plan.state;
    for (int i = 0; i < (int)pool->view.count; i++)
        pool->members[i].state = decision(pool, i)->state;
}

#define ASSERT_VERDICT(pool, i, wanted_step, wanted_wait)                                          \
    G_STMT_START                                                                                   \
    {                                                                                              \
        g_assert_cmpint(decision(pool, i)->step, ==, wanted_step);                                 \
        g_assert_cmpint(decision(pool, i)->wait, ==, wanted_wait);                                 \
    }                                                                                              \
    G_STMT_END

TEST(a_full_host_says_so_until_an_old_instance_may_make_room)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_RECREATE, DRIFT_MACHINE);
    plan(pool);
    g_assert_true(pool->plan.lacks_spare);
    g_assert_cmpint(pool->plan.creations, ==, 0);

    pool->view.policy.max_unavailable = 1;
    plan(pool);
    g_assert_false(pool->plan.lacks_spare);
    ASSERT_VERDICT(pool, 2, STEP_REPLACE, WAIT_NONE);
}

TEST(one_that_is_not_ready_rolls_first)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_MACHINE);
    pool->members[1].health = HEALTH_BLOCKED;
    plan(pool);
    ASSERT_VERDICT(pool, 1, STEP_UPDATE, WAIT_NONE);
    ASSERT_VERDICT(pool, 2, STEP_UPDATE, WAIT_TURN);
}

TEST(a_stopped_master_is_updated_and_no_second_one_restarts)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_MACHINE);
    pool->members[0].health = HEALTH_STOPPED;
    plan(pool);
    ASSERT_VERDICT(pool, 0, STEP_UPDATE, WAIT_NONE);

    pool->members[0].drift = DRIFT_NONE;
    pool->view.now_s += 3600;
    plan(pool);
    ASSERT_VERDICT(pool, 2, STEP_UPDATE, WAIT_BUDGET);
    g_assert_false(pool->plan.is_halted);
}

TEST(light_changes_reach_all_at_once_and_outside_the_window)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_POLICY);
    pool->view.window = (WindowState){ FALSE, NOW_S + 50 };
    pool->view.policy.needs_approval = TRUE;
    plan(pool);
    for (int i = 0; i < 3; i++)
        ASSERT_VERDICT(pool, i, STEP_REFRESH, WAIT_NONE);
}

TEST(an_blocker_spares_all_but_one_that_has_never_run)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_MACHINE);
    pool->has_blocker = TRUE;
    pool->members[0].has_run = FALSE;
    pool->members[0].health = HEALTH_BLOCKED;
    plan(pool);
    ASSERT_VERDICT(pool, 0, STEP_REPLACE, WAIT_NONE);
    ASSERT_VERDICT(pool, 2, STEP_UPDATE, WAIT_BLOCKER);
    g_assert_cmpstr(decision(pool, 2)->blocker->message, ==, "no image");
}

TEST(a_halt_ends_when_the_instance_gets_ready_or_is_deleted)
{
    for (int is_deleted = 0; is_deleted < 2; is_deleted++) {
        g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_MACHINE);
        plan(pool);
        pool->members[2].drift = DRIFT_NONE;
        pool->members[2].health = HEALTH_UNREADY;
        pool->view.now_s += 599;
        plan(pool);
        g_assert_false(pool->plan.is_halted);
        pool->view.now_s++;
        plan(pool);
        g_assert_true(decision(pool, 2)->has_failed_verification);
        ASSERT_VERDICT(pool, 1, STEP_UPDATE, WAIT_ROLLOUT_HALTED);

        /* It is left to be looked at, by repair too. */
        pool->view.now_s += 3600;
        plan(pool);
        ASSERT_VERDICT(pool, 2, STEP_NONE, WAIT_NONE);

        pool->members[2].is_deleting = is_deleted;
        pool->members[2].health = is_deleted ? HEALTH_UNREADY : HEALTH_READY;
        plan(pool);
        g_assert_false(pool->plan.is_halted);
    }
}

TEST(a_rollback_needs_no_window_approval_or_drain)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_NONE);
    pool->view.window.is_open = FALSE;
    pool->view.policy.needs_approval = TRUE;
    pool->view.policy.drain_timeout_s = 60;
    pool->members[0].drift = DRIFT_MACHINE;
    pool->members[0].health = HEALTH_UNREADY;
    pool->members[0].state.verifying_since_s = NOW_S - 900;
    plan(pool);
    ASSERT_VERDICT(pool, 0, STEP_UPDATE, WAIT_NONE);
}

TEST(an_approved_step_waits_for_the_window_and_a_revert_spends_the_approval)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_NONE);
    pool->view.window = (WindowState){ FALSE, NOW_S + 50 };
    pool->view.policy.needs_approval = pool->members[0].is_approved = TRUE;
    plan(pool);
    g_assert_false(decision(pool, 0)->spends_approval);

    pool->members[0].drift = DRIFT_MACHINE;
    plan(pool);
    ASSERT_VERDICT(pool, 0, STEP_UPDATE, WAIT_WINDOW);
    g_assert_cmpint(decision(pool, 0)->until_s, ==, NOW_S + 50);

    pool->members[0].drift = DRIFT_NONE;
    plan(pool);
    g_assert_true(decision(pool, 0)->spends_approval);
}

TEST(a_window_that_closes_calls_the_drain_off)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_MACHINE);
    pool->view.window.changes_s = NOW_S + 50;
    pool->view.policy.drain_timeout_s = 60;
    pool->members[2].is_drained = TRUE; /* Left over, and so no answer. */
    plan(pool);
    ASSERT_VERDICT(pool, 2, STEP_UPDATE, WAIT_DRAIN);
    g_assert_cmpint(decision(pool, 2)->until_s, ==, NOW_S + 60);
    g_assert_cmpint(pool->plan.requeue_s, ==, NOW_S + 50);

    pool->view.now_s += 50;
    pool->view.window = (WindowState){ FALSE, NOW_S + 5000 };
    plan(pool);
    g_assert_cmpint(decision(pool, 2)->state.drain_since_s, ==, 0);
}

TEST(a_stopped_instance_needs_no_drain)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_NONE);
    pool->view.policy.replicas = 2;
    pool->view.policy.drain_timeout_s = 60;
    pool->members[0].health = HEALTH_STOPPED;
    plan(pool);
    ASSERT_VERDICT(pool, 0, STEP_REMOVE, WAIT_NONE);
}

TEST(a_paused_roll_still_scales_and_repairs)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_RECREATE, DRIFT_MACHINE);
    pool->view.policy.is_paused = TRUE;
    pool->view.policy.replicas = 5;
    pool->members[0].health = HEALTH_UNREADY;
    pool->members[0].state.unready_since_s = NOW_S - 600;
    plan(pool);
    g_assert_cmpint(pool->plan.creations, ==, 2);
    ASSERT_VERDICT(pool, 0, STEP_RESTART, WAIT_NONE);
}

TEST(repair_goes_on_while_only_half_are_unhealthy)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_RECREATE, DRIFT_NONE);
    pool->view.policy.replicas = 4;
    pool->view.count = 4;
    pool->members[0].health = pool->members[1].health = HEALTH_UNREADY;
    plan(pool);
    pool->view.now_s += 600;
    pool->members[3].health = HEALTH_STOPPED;
    plan(pool);
    ASSERT_VERDICT(pool, 1, STEP_RESTART, WAIT_REPAIR_HELD_OFF);

    pool->members[3].health = HEALTH_READY;
    plan(pool);
    ASSERT_VERDICT(pool, 1, STEP_RESTART, WAIT_NONE);
}

TEST(a_clock_that_is_set_back_stretches_no_wait)
{
    g_autoptr(Pool) pool = pool_new(ROLLOUT_IN_PLACE, DRIFT_NONE);
    pool->members[0].health = HEALTH_UNREADY;
    pool->members[0].state.unready_since_s = pool->view.state.last_repair_s = NOW_S + 86400;
    plan(pool);
    pool->view.now_s += 600;
    plan(pool);
    ASSERT_VERDICT(pool, 0, STEP_RESTART, WAIT_NONE);
}
