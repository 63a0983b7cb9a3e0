#include "vm/power.h"
#include "tests/unit/test.h"

#define STEP(...) power_next_step(&(PowerSituation){ .grace_s = 60, .now_s = 1000, __VA_ARGS__ })

TEST(the_policy_decides_whether_a_machine_starts)
{
    g_assert_cmpint(STEP(.policy = RUN_ALWAYS_ON), ==, POWER_START);
    g_assert_cmpint(STEP(.policy = RUN_UNLESS_STOPPED), ==, POWER_START);
    g_assert_cmpint(STEP(.policy = RUN_ALWAYS_OFF), ==, POWER_WAIT);
    g_assert_cmpint(STEP(.policy = RUN_MANUAL), ==, POWER_WAIT);
    g_assert_cmpint(STEP(.policy = RUN_ALWAYS_ON, .stopped_this_boot = TRUE), ==, POWER_START);
    g_assert_cmpint(STEP(.policy = RUN_UNLESS_STOPPED, .stopped_this_boot = TRUE), ==, POWER_WAIT);
}

TEST(a_stop_is_forced_only_after_the_grace_period)
{
    g_assert_cmpint(STEP(.policy = RUN_ALWAYS_OFF, .state = DOMAIN_RUNNING), ==, POWER_ASK_TO_STOP);
    g_assert_cmpint(STEP(.state = DOMAIN_RUNNING, .stop_requested_s = 941), ==, POWER_ASK_TO_STOP);
    g_assert_cmpint(STEP(.state = DOMAIN_RUNNING, .stop_requested_s = 940), ==, POWER_FORCE_OFF);
}

TEST(a_change_does_not_stop_a_machine_that_would_not_start_again)
{
    g_assert_cmpint(STEP(.policy = RUN_MANUAL, .state = DOMAIN_RUNNING, .restart_approved = TRUE),
                    ==, POWER_WAIT);
}

TEST(gpus_go_back_before_a_start_and_never_from_a_running_domain)
{
    g_assert_cmpint(STEP(.returning_gpus = TRUE), ==, POWER_RETURN_GPUS);
    g_assert_cmpint(STEP(.returning_gpus = TRUE, .state = DOMAIN_RUNNING), ==, POWER_WAIT);
}

TEST(only_a_domain_that_is_off_is_started_or_removed)
{
    for (int bits = 0; bits < 256; bits++) {
        PowerSituation situation = {
            .policy = bits & 3,
            .state = (bits >> 2) & 3,
            .deleting = (bits >> 4) & 1,
            .restart_approved = (bits >> 5) & 1,
            .stopped_this_boot = (bits >> 6) & 1,
            .stop_requested_s = bits >> 7,
            .grace_s = 60,
            .now_s = 2,
        };
        PowerStep step = power_next_step(&situation);
        g_assert_true(step != POWER_START ||
                      (situation.state == DOMAIN_OFF && !situation.deleting));
        g_assert_true((step == POWER_REMOVE) ==
                      (situation.state == DOMAIN_OFF && situation.deleting));
    }
}
