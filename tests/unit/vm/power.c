/* Tests the run policies against the table in docs/power.md. */
#include "vm/power.h"
#include "tests/unit/test.h"

#define LAST_POLICY RUN_POLICY_ALWAYS_ON_UNLESS_STOPPED_MANUALLY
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
          STOP_REASON_POWERED_OFF,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STAYS_DOWN } },
        /* After virsh undefine, only the event gives the reason. */
        { { .events = DOMAIN_EVENT_GUEST_SHUTDOWN },
          STOP_REASON_POWERED_OFF,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STAYS_DOWN } },
        { { .panicked = TRUE, .shutoff_reason = SHUTOFF_DESTROYED },
          STOP_REASON_PANICKED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .shutoff_reason = SHUTOFF_UNKNOWN },
          STOP_REASON_CRASHED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .shutoff_reason = SHUTOFF_SHUTDOWN, .events = DOMAIN_EVENT_KILLED },
          STOP_REASON_CRASHED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .shutoff_reason = SHUTOFF_DESTROYED, .events = DOMAIN_EVENT_KILLED },
          STOP_REASON_DESTROYED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { { .host_rebooted = TRUE },
          STOP_REASON_HOST_REBOOTED,
          { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        StopReason reason = power_stop_reason(&events[i].info);
        g_assert_cmpint(reason, ==, events[i].reason);
        for (RunPolicy policy = RUN_POLICY_ALWAYS_ON; policy <= LAST_POLICY; policy++)
            for (PowerOverride override = POWER_OVERRIDE_UNSET; override <= POWER_OVERRIDE_STARTED;
                 override += POWER_OVERRIDE_STARTED)
                g_assert_cmpint(
                    outcome_of(policy, power_override_after(policy, override, reason), DOMAIN_OFF),
                    ==, events[i].outcomes[policy - RUN_POLICY_ALWAYS_ON]);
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
        { DOMAIN_RUNNING, POWER_OVERRIDE_UNSET, { STAYS_UP, STOPS, STAYS_UP, STAYS_UP } },
        { DOMAIN_RUNNING, POWER_OVERRIDE_STARTED, { STAYS_UP, STOPS, STAYS_UP, STAYS_UP } },
        { DOMAIN_OFF, POWER_OVERRIDE_UNSET, { STARTS, STAYS_DOWN, STAYS_DOWN, STARTS } },
        { DOMAIN_OFF, POWER_OVERRIDE_STOPPED, { STARTS, STAYS_DOWN, STAYS_DOWN, STAYS_DOWN } },
        { DOMAIN_PANICKED, POWER_OVERRIDE_STARTED, { STOPS, STOPS, STOPS, STOPS } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        for (RunPolicy policy = RUN_POLICY_ALWAYS_ON; policy <= LAST_POLICY; policy++)
            g_assert_cmpint(outcome_of(policy, rows[i].override, rows[i].state), ==,
                            rows[i].outcomes[policy - RUN_POLICY_ALWAYS_ON]);
}

TEST(manual_start_and_stop_under_every_policy)
{
    static const Outcome starts[] = { STARTS, REFUSED, STARTS, STARTS };
    static const Outcome stops[] = { REFUSED, STOPS, STOPS, STOPS };
    for (RunPolicy policy = RUN_POLICY_ALWAYS_ON; policy <= LAST_POLICY; policy++) {
        g_assert_cmpint(power_allows(policy, POWER_OVERRIDE_STARTED)
                            ? outcome_of(policy, POWER_OVERRIDE_STARTED, DOMAIN_OFF)
                            : REFUSED,
                        ==, starts[policy - RUN_POLICY_ALWAYS_ON]);
        g_assert_cmpint(power_allows(policy, POWER_OVERRIDE_STOPPED)
                            ? outcome_of(policy, POWER_OVERRIDE_STOPPED, DOMAIN_RUNNING)
                            : REFUSED,
                        ==, stops[policy - RUN_POLICY_ALWAYS_ON]);
    }
}

TEST(a_requested_stop_keeps_the_override_even_if_forced)
{
    StopReason reason =
        power_stop_reason(&(StopInfo){ .requested = TRUE, .shutoff_reason = SHUTOFF_DESTROYED });
    g_assert_cmpint(power_override_after(RUN_POLICY_ALWAYS_ON_UNLESS_STOPPED_MANUALLY,
                                         POWER_OVERRIDE_STOPPED, reason),
                    ==, POWER_OVERRIDE_STOPPED);
    g_assert_cmpint(power_override_after(RUN_POLICY_MANUAL, POWER_OVERRIDE_STARTED, reason), ==,
                    POWER_OVERRIDE_STARTED);
}

TEST(a_stop_is_forced_only_after_the_grace_period)
{
    g_assert_cmpint(STEP(.policy = RUN_POLICY_ALWAYS_OFF, .state = DOMAIN_RUNNING), ==,
                    POWER_ASK_TO_STOP);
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
            .policy = RUN_POLICY_ALWAYS_ON + (bits & 3),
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

TEST(a_host_reboot_or_a_change_of_policy_ends_an_override)
{
    g_autoptr(Vm) vm = as_vm(test_object(
        "{'kind': 'VirtualMachine', 'spec': {'runPolicy': 'Manual'},"
        " 'status': {'hold': {'state': 'Stopped', 'runPolicy': 'Manual', 'hostBootID': 'a'}}}"));
    g_assert_cmpint(power_override_of(vm, "a"), ==, POWER_OVERRIDE_STOPPED);
    g_assert_cmpint(power_override_of(vm, "b"), ==, POWER_OVERRIDE_UNSET);
    vm->spec.run_policy = RUN_POLICY_ALWAYS_ON;
    g_assert_cmpint(power_override_of(vm, "a"), ==, POWER_OVERRIDE_UNSET);
}
