/* Tests the group planner on specific scenarios. */
#include "group/plan.h"

#include "tests/unit/test.h"

enum {
    NOW_S = 100000,
};

/* Three ready instances, oldest first, on a host with capacity for `spare` more. */
typedef struct {
    GroupView view;
    Member members[4];
    MemberState member_states[4];
    RolloutState state;
    int spare;
    gboolean has_blocker;
    GroupPlan plan;
} Fixture;

static void fixture_free(Fixture *fixture)
{
    group_plan_clear(&fixture->plan);
    g_free(fixture);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fixture, fixture_free)

static int count_capacity(int max, gpointer fixture)
{
    return MIN(max, ((Fixture *)fixture)->spare);
}

static gboolean check_step(const Member *member G_GNUC_UNUSED, GroupStep step G_GNUC_UNUSED,
                           gpointer fixture, GError **error)
{
    if (((Fixture *)fixture)->has_blocker)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "no image");
    return !((Fixture *)fixture)->has_blocker;
}

static Fixture *fixture_new(UpdatePolicy mode, Drift drift)
{
    Fixture *fixture = g_new0(Fixture, 1);
    fixture->view = (GroupView){
        .policy = { .replicas = 3,
                    .mode = mode,
                    .max_unavailable = mode != UPDATE_POLICY_RECREATE,
                    .max_expansion = mode == UPDATE_POLICY_RECREATE,
                    .ready_timeout_s = 600,
                    .repair_enabled = TRUE,
                    .unready_s = 600,
                    .repair_interval_s = 300 },
        .state = &fixture->state,
        .members = fixture->members,
        .count = 3,
        .now_s = NOW_S,
        .window = { .is_open = TRUE },
        .count_capacity = count_capacity,
        .check_step = check_step,
        .data = fixture,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fixture->members); i++)
        fixture->members[i] = (Member){ .index = (gint64)i,
                                        .created_s = 1 + (gint64)i,
                                        .ready_since_s = 10,
                                        .drift = drift,
                                        .removal = REMOVAL_DEFAULT,
                                        .has_run = TRUE,
                                        .state = &fixture->member_states[i] };
    return fixture;
}

static const Decision *decision(const Fixture *fixture, int i)
{
    return &g_array_index(fixture->plan.decisions, Decision, i);
}

/* Runs the planner and stores its state, but applies no step. */
static void plan(Fixture *fixture)
{
    group_plan_clear(&fixture->plan);
    fixture->plan = group_plan(&fixture->view);
    typed_set(&fixture->state, fixture->plan.state);
    for (int i = 0; i < (int)fixture->view.count; i++)
        typed_set(fixture->members[i].state, decision(fixture, i)->state);
}

#define ASSERT_DECISION(fixture, i, wanted_step, wanted_wait)                                      \
    G_STMT_START                                                                                   \
    {                                                                                              \
        g_assert_cmpint(decision(fixture, i)->step, ==, wanted_step);                              \
        g_assert_cmpint(decision(fixture, i)->wait, ==, wanted_wait);                              \
    }                                                                                              \
    G_STMT_END

TEST(a_full_host_blocks_the_rollout_unless_an_instance_may_be_unavailable)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_RECREATE, DRIFT_MACHINE);
    plan(fixture);
    g_assert_true(fixture->plan.lacks_capacity);
    g_assert_cmpint(fixture->plan.creations, ==, 0);

    fixture->view.policy.max_unavailable = 1;
    plan(fixture);
    g_assert_false(fixture->plan.lacks_capacity);
    ASSERT_DECISION(fixture, 2, STEP_REPLACE, WAIT_NONE);
}

TEST(an_unready_instance_is_updated_first)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_MACHINE);
    fixture->members[1].health = MEMBER_BLOCKED;
    plan(fixture);
    ASSERT_DECISION(fixture, 1, STEP_UPDATE, WAIT_NONE);
    ASSERT_DECISION(fixture, 2, STEP_UPDATE, WAIT_QUEUED);
}

TEST(a_stopped_master_is_updated_and_no_second_one_restarts)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_MACHINE);
    fixture->members[0].health = MEMBER_STOPPED;
    plan(fixture);
    ASSERT_DECISION(fixture, 0, STEP_UPDATE, WAIT_NONE);

    fixture->members[0].drift = DRIFT_NONE;
    fixture->view.now_s += 3600;
    plan(fixture);
    ASSERT_DECISION(fixture, 2, STEP_UPDATE, WAIT_BUDGET);
    g_assert_false(fixture->plan.is_halted);
}

TEST(policy_changes_apply_to_all_at_once_even_outside_the_window)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_POLICY);
    fixture->view.window = (WindowState){ FALSE, NOW_S + 50 };
    fixture->view.policy.needs_approval = TRUE;
    plan(fixture);
    for (int i = 0; i < 3; i++)
        ASSERT_DECISION(fixture, i, STEP_UPDATE_POLICY, WAIT_NONE);
}

TEST(a_blocked_update_replaces_only_an_instance_that_has_never_run)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_MACHINE);
    fixture->has_blocker = TRUE;
    fixture->members[0].has_run = FALSE;
    fixture->members[0].health = MEMBER_BLOCKED;
    plan(fixture);
    ASSERT_DECISION(fixture, 0, STEP_REPLACE, WAIT_NONE);
    ASSERT_DECISION(fixture, 2, STEP_UPDATE, WAIT_BLOCKER);
    g_assert_cmpstr(decision(fixture, 2)->blocker->message, ==, "no image");
}

TEST(a_halt_ends_when_the_instance_gets_ready_or_is_deleted)
{
    for (int is_deleted = 0; is_deleted < 2; is_deleted++) {
        g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_MACHINE);
        plan(fixture);
        fixture->members[2].drift = DRIFT_NONE;
        fixture->members[2].health = MEMBER_UNREADY;
        fixture->view.now_s += 599;
        plan(fixture);
        g_assert_false(fixture->plan.is_halted);
        fixture->view.now_s++;
        plan(fixture);
        g_assert_true(decision(fixture, 2)->has_failed_verification);
        ASSERT_DECISION(fixture, 1, STEP_UPDATE, WAIT_ROLLOUT_HALTED);

        /* The failed instance is left for inspection, so repair skips it too. */
        fixture->view.now_s += 3600;
        plan(fixture);
        ASSERT_DECISION(fixture, 2, STEP_NONE, WAIT_NONE);

        fixture->members[2].is_deleting = is_deleted;
        fixture->members[2].health = is_deleted ? MEMBER_UNREADY : MEMBER_READY;
        plan(fixture);
        g_assert_false(fixture->plan.is_halted);
    }
}

TEST(a_rollback_needs_no_window_approval_or_drain)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_NONE);
    fixture->view.window.is_open = FALSE;
    fixture->view.policy.needs_approval = TRUE;
    fixture->view.policy.drain_timeout_s = 60;
    fixture->members[0].drift = DRIFT_MACHINE;
    fixture->members[0].health = MEMBER_UNREADY;
    fixture->members[0].state->on_trial_since = NOW_S - 900;
    plan(fixture);
    ASSERT_DECISION(fixture, 0, STEP_UPDATE, WAIT_NONE);
}

TEST(an_approved_step_waits_for_the_window_and_a_revert_consumes_the_approval)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_NONE);
    fixture->view.window = (WindowState){ FALSE, NOW_S + 50 };
    fixture->view.policy.needs_approval = fixture->members[0].is_approved = TRUE;
    plan(fixture);
    g_assert_false(decision(fixture, 0)->consumes_approval);

    fixture->members[0].drift = DRIFT_MACHINE;
    plan(fixture);
    ASSERT_DECISION(fixture, 0, STEP_UPDATE, WAIT_WINDOW);
    g_assert_cmpint(decision(fixture, 0)->until_s, ==, NOW_S + 50);

    fixture->members[0].drift = DRIFT_NONE;
    plan(fixture);
    g_assert_true(decision(fixture, 0)->consumes_approval);
}

TEST(a_window_that_closes_cancels_the_drain)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_MACHINE);
    fixture->view.window.changes_s = NOW_S + 50;
    fixture->view.policy.drain_timeout_s = 60;
    fixture->members[2].is_drained = TRUE; /* Predates the request, so it does not count. */
    plan(fixture);
    ASSERT_DECISION(fixture, 2, STEP_UPDATE, WAIT_DRAIN);
    g_assert_cmpint(decision(fixture, 2)->until_s, ==, NOW_S + 60);
    g_assert_cmpint(fixture->plan.requeue_s, ==, NOW_S + 50);

    fixture->view.now_s += 50;
    fixture->view.window = (WindowState){ FALSE, NOW_S + 5000 };
    plan(fixture);
    g_assert_cmpint(decision(fixture, 2)->state->drain_requested_at, ==, 0);
}

TEST(a_stopped_instance_needs_no_drain)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_NONE);
    fixture->view.policy.replicas = 2;
    fixture->view.policy.drain_timeout_s = 60;
    fixture->members[0].health = MEMBER_STOPPED;
    plan(fixture);
    ASSERT_DECISION(fixture, 0, STEP_REMOVE, WAIT_NONE);
}

TEST(a_paused_rollout_still_scales_and_repairs)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_RECREATE, DRIFT_MACHINE);
    fixture->view.policy.is_paused = TRUE;
    fixture->view.policy.replicas = 5;
    fixture->members[0].health = MEMBER_UNREADY;
    fixture->members[0].state->unready_since = NOW_S - 600;
    plan(fixture);
    g_assert_cmpint(fixture->plan.creations, ==, 2);
    ASSERT_DECISION(fixture, 0, STEP_RESTART, WAIT_NONE);
}

TEST(repair_continues_while_only_half_are_unhealthy)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_RECREATE, DRIFT_NONE);
    fixture->view.policy.replicas = 4;
    fixture->view.count = 4;
    fixture->members[0].health = fixture->members[1].health = MEMBER_UNREADY;
    plan(fixture);
    fixture->view.now_s += 600;
    fixture->members[3].health = MEMBER_STOPPED;
    plan(fixture);
    ASSERT_DECISION(fixture, 1, STEP_RESTART, WAIT_REPAIR_HELD_OFF);

    fixture->members[3].health = MEMBER_READY;
    plan(fixture);
    ASSERT_DECISION(fixture, 1, STEP_RESTART, WAIT_NONE);
}

TEST(a_clock_that_is_set_back_lengthens_no_wait)
{
    g_autoptr(Fixture) fixture = fixture_new(UPDATE_POLICY_IN_PLACE, DRIFT_NONE);
    fixture->members[0].health = MEMBER_UNREADY;
    fixture->members[0].state->unready_since = fixture->state.last_repair_at = NOW_S + 86400;
    plan(fixture);
    fixture->view.now_s += 600;
    plan(fixture);
    ASSERT_DECISION(fixture, 0, STEP_RESTART, WAIT_NONE);
}
