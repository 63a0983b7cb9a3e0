/* Tests the run policies against the table in docs/power.md. */
#include "vm/power.h"
#include "tests/unit/test.h"

#define STEP(...) power_next_step(&(PowerInputs){ .grace_s = 60, .now_s = 1000, __VA_ARGS__ })

typedef enum {
    STAYS_UP,
    STAYS_DOWN,
    STARTS,
    STOPS,
    REFUSED,
} Outcome;

static Outcome outcome_of(RunPolicy policy, PowerOverride override, DomainState state)
{
    PowerStep step = STEP(.policy = policy, .override = override, .state = state);
    if (state == DOMAIN_OFF)
        return step == POWER_START ? STARTS : STAYS_DOWN;
    return step == POWER_WAIT ? STAYS_UP : STOPS;
}

TEST(every_stop_reason_under_every_policy)
{
    static const struct {
        StopInfo info;
        StopReason reason;
        Outcome outcomes[4]; /* AlwaysOn, AlwaysOff, Manual, AlwaysOnUnlessStoppedManually */
    } events[] = {
        { { .shutoff_reason = SHUTOFF_SHUTDOWN },
          STOP_POWERED_OFF,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STAYS_DOWN } },
        /* After virsh undefine, only the event gives the reason. */
        { { .events = DOMAIN_EVENT_GUEST_SHUTDOWN },
          STOP_POWERED_OFF,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STAYS_DOWN } },
        { { .panicked = TRUE, .shutoff_reason = SHUTOFF_DESTROYED },
          STOP_PANICKED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .shutoff_reason = SHUTOFF_UNKNOWN },
          STOP_CRASHED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .shutoff_reason = SHUTOFF_SHUTDOWN, .events = DOMAIN_EVENT_KILLED },
          STOP_CRASHED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .shutoff_reason = SHUTOFF_DESTROYED, .events = DOMAIN_EVENT_KILLED },
          STOP_DESTROYED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .host_rebooted = TRUE },
          STOP_HOST_REBOOTED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        StopReason reason = power_stop_reason(&events[i].info);
        g_assert_cmpint(reason, ==, events[i].reason);
        for (RunPolicy policy = 0; policy <= RUN_UNLESS_STOPPED; policy++)
            for (PowerOverride override = OVERRIDE_NONE; override <= OVERRIDE_STARTED;
                 override += OVERRIDE_STARTED)
                g_assert_cmpint(
                    outcome_of(policy, power_override_after(policy, override, reason), DOMAIN_OFF),
                    ==, events[i].outcomes[policy]);
    }
}

/* A guest reboot, virsh undefine, or a restart of the agent or libvirtd does not end the run, and
 * keeps the power override. A change of policy clears the override. */
TEST(every_state_and_override_under_every_policy)
{
    static const struct {
        DomainState state;
        PowerOverride override;
        Outcome outcomes[4];
    } rows[] = {
        { DOMAIN_RUNNING, OVERRIDE_NONE, { STAYS_UP, STOPS, STAYS_UP, STAYS_UP } },
        { DOMAIN_RUNNING, OVERRIDE_STARTED, { STAYS_UP, STOPS, STAYS_UP, STAYS_UP } },
        { DOMAIN_OFF, OVERRIDE_NONE, { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { DOMAIN_OFF, OVERRIDE_STOPPED, { STARTS, STAYS_DOWN, STAYS_DOWN, STAYS_DOWN } },
        { DOMAIN_PANICKED, OVERRIDE_STARTED, { STOPS, STOPS, STOPS, STOPS } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        for (RunPolicy policy = 0; policy <= RUN_UNLESS_STOPPED; policy++)
            g_assert_cmpint(outcome_of(policy, rows[i].override, rows[i].state), ==,
                            rows[i].outcomes[policy]);
}

TEST(manual_start_and_stop_under_every_policy)
{
    static const Outcome starts[] = { STARTS, REFUSED, STARTS, STARTS };
    static const Outcome stops[] = { REFUSED, STOPS, STOPS, STOPS };
    for (RunPolicy policy = 0; policy <= RUN_UNLESS_STOPPED; policy++) {
        g_assert_cmpint(power_allows(policy, OVERRIDE_STARTED)
                            ? outcome_of(policy, OVERRIDE_STARTED, DOMAIN_OFF)
                            : REFUSED,
                        ==, starts[policy]);
        g_assert_cmpint(power_allows(policy, OVERRIDE_STOPPED)
                            ? outcome_of(policy, OVERRIDE_STOPPED, DOMAIN_RUNNING)
                            : REFUSED,
                        ==, stops[policy]);
    }
}

TEST(a_requested_stop_keeps_the_override_even_if_forced)
{
    StopReason reason =
        power_stop_reason(&(StopInfo){ .requested = TRUE, .shutoff_reason = SHUTOFF_DESTROYED });
    g_assert_cmpint(power_override_after(RUN_UNLESS_STOPPED, OVERRIDE_STOPPED, reason), ==,
                    OVERRIDE_STOPPED);
    g_assert_cmpint(power_override_after(RUN_MANUAL, OVERRIDE_STARTED, reason), ==,
                    OVERRIDE_STARTED);
}

TEST(a_stop_is_forced_only_after_the_grace_period)
{
    g_assert_cmpint(STEP(.policy = RUN_ALWAYS_OFF, .state = DOMAIN_RUNNING), ==, POWER_ASK_TO_STOP);
    g_assert_cmpint(STEP(.state = DOMAIN_RUNNING, .stop_requested_s = 941), ==, POWER_ASK_TO_STOP);
    g_assert_cmpint(STEP(.state = DOMAIN_RUNNING, .stop_requested_s = 940), ==, POWER_FORCE_OFF);
}

TEST(gpus_are_returned_before_a_start_and_never_from_a_running_domain)
{
    g_assert_cmpint(STEP(.returning_gpus = TRUE), ==, POWER_RETURN_GPUS);
    g_assert_cmpint(STEP(.returning_gpus = TRUE, .state = DOMAIN_RUNNING), ==, POWER_WAIT);
}

TEST(only_a_domain_that_is_off_is_started_or_removed)
{
    for (int bits = 0; bits < 256; bits++) {
        PowerInputs inputs = {
            .policy = bits & 3,
            .state = (bits >> 2) & 3,
            .deleting = (bits >> 4) & 1,
            .must_stop = (bits >> 5) & 1,
            .override = (bits >> 6) & 1,
            .stop_requested_s = bits >> 7,
            .grace_s = 60,
            .now_s = 2,
        };
        PowerStep step = power_next_step(&inputs);
        g_assert_true(step != POWER_START || (inputs.state == DOMAIN_OFF && !inputs.deleting));
        g_assert_true((step == POWER_REMOVE) == (inputs.state == DOMAIN_OFF && inputs.deleting));
    }
}
