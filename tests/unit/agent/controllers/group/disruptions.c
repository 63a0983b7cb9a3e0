/* A group's disruption rules: windows, approval and the drain hook. */
#include "base/clock.h"
#include "tests/unit/agent/controllers/group/pool.h"

#define APPROVED "dvpnode.io/disruption-approved"
#define DRAIN_REQUESTED "dvpnode.io/drain-requested"
#define DRAINED "dvpnode.io/drained"

/* The fake clock starts on Monday at 17:45 in this zone. */
#define WINDOW(day, from)                                                                          \
    "{'days':['" day "'], 'from':'" from "', 'to':'18:30', 'timeZone':'Asia/Kathmandu'}"
#define OPEN WINDOW("Mon", "17:00")
#define CLOSED WINDOW("Mon", "18:00")
#define OPENS_AT "2030-01-07T12:15:00Z"

#define assert_untouched(name) g_assert_cmpuint(fake_domain(name)->button_presses, ==, 0)

static void set_rules(const char *rules)
{
    patch_spec(POOL, text("{'disruptions':%s}", rules));
}

static const char *now(void)
{
    g_autofree char *formatted = clock_format(clock_now_s());
    return text("%s", formatted);
}

AGENT_TEST(change_restarts_a_guest_once_when_all_rules_allow_it, "")
{
    create_pool(1, "InPlace",
                "{'disruptions':{'approvalMode':'Manual', 'windows':[" CLOSED "],"
                " 'drain':{'timeoutSeconds':3600}}}");
    record_history();
    set_memory("144Mi");
    g_assert_cmpstr(entry_field("pool-0", "step"), ==, "Update");
    annotate("instance/pool-0", APPROVED, "true");
    assert_pool("Waiting", "WaitingForWindow", OPENS_AT);
    g_assert_null(annotation("pool-0", DRAIN_REQUESTED));

    wait_for_state(POOL, "Draining");
    g_assert_cmpstr(now(), ==, OPENS_AT);
    g_assert_cmpstr(annotation("pool-0", DRAIN_REQUESTED), ==, "2030-01-07T13:15:00Z");
    g_assert_cmpstr(entry_field("pool-0", "until"), ==, "2030-01-07T13:15:00Z");
    assert_untouched("pool-0");

    /* The request must stay until the instance is ready, or its node is uncordoned too early. */
    annotate("instance/pool-0", DRAINED, "true");
    for (int second = 0; second < SHUTDOWN_S + BOOT_S; second++) {
        g_assert_nonnull(annotation("pool-0", DRAIN_REQUESTED));
        pass_time(1);
    }
    wait_until_complete();
    assert_outages("pool-0");
    g_assert_null(annotation("pool-0", APPROVED));
    g_assert_null(annotation("pool-0", DRAIN_REQUESTED));
    g_assert_null(annotation("pool-0", DRAINED));

    set_memory("160Mi");
    assert_pool("Waiting", "WaitingForApproval", "pool-0");
    g_assert_null(annotation("pool-0", DRAIN_REQUESTED));
    assert_starts("pool-0", 2);
}

AGENT_TEST(closed_window_blocks_scaling_down_but_not_up, "")
{
    create_pool(0, "InPlace",
                "{'disruptions':{'windows':[" WINDOW("Thu", "17:00") ", " CLOSED "]}}");
    scale(1);
    assert_running("pool-0");
    scale(0);
    assert_pool("Waiting", "WaitingForWindow", OPENS_AT);
    g_assert_cmpstr(entry_field("pool-0", "step"), ==, "Remove");
    g_assert_cmpstr(entry_field("pool-0", "until"), ==, OPENS_AT);
    assert_running("pool-0");

    set_rules("{'windows':[" CLOSED ", " OPEN "]}");
    assert_instances("");
}

AGENT_TEST(approval_applies_to_one_instance_and_expires_with_its_step, "")
{
    create_pool(2, "InPlace", "{'disruptions':{'approvalMode':'Manual'}}");
    scale(0);
    pass_time(3600);
    assert_running("pool-0 pool-1");
    annotate("instance/pool-0", APPROVED, "true");
    assert_instances("pool-1");
    assert_pool("Waiting", "WaitingForApproval", "pool-1");

    set_rules("{'windows':[" CLOSED "]}");
    annotate("instance/pool-1", APPROVED, "true");
    assert_state(POOL, "WaitingForWindow");
    scale(1);
    g_assert_null(annotation("pool-1", APPROVED));
    patch_spec(POOL, "{'replicas':0, 'disruptions':{'windows':null}}");
    assert_pool("Waiting", "WaitingForApproval", "pool-1");
    assert_running("pool-1");
}

AGENT_TEST(drain_timeout_halts_until_drained_or_proceeds_as_configured, "")
{
    create_pool(2, "InPlace",
                "{'disruptions':{'drain':{'timeoutSeconds':900, 'onTimeout':'Halt'}}}");
    scale(1);
    g_assert_cmpint(wait_for_state(POOL, "DrainTimedOut"), ==, 900);
    pass_time(3600);
    assert_pool("Halted", "DrainTimedOut", "pool-1");
    assert_running("pool-0 pool-1");
    g_assert_null(annotation("pool-0", DRAIN_REQUESTED));
    annotate("instance/pool-1", DRAINED, "true");
    assert_instances("pool-0");

    patch_spec(POOL, "{'replicas':0, 'disruptions':{'drain':{'onTimeout':'Proceed'}}}");
    pass_time(400);
    restart_agent(NULL);
    g_assert_cmpint(wait_for(POOL, "status.replicas", "0"), ==, 500);
}

AGENT_TEST(drain_is_cancelled_when_its_window_closes_and_skipped_for_a_stopped_instance, "")
{
    create_pool(1, "InPlace",
                "{'disruptions':{'windows':[" OPEN "], 'drain':{'timeoutSeconds':3600}}}");
    scale(0);
    assert_pool("Waiting", "Draining", "pool-0");
    wait_for_state(POOL, "WaitingForWindow");
    g_assert_cmpstr(now(), ==, "2030-01-07T12:45:00Z");
    g_assert_null(annotation("pool-0", DRAIN_REQUESTED));
    assert_running("pool-0");

    operate("pool-0", "Stop", TRUE);
    set_rules("{'windows':null}");
    assert_instances("");
}

AGENT_TEST(guest_that_crashed_while_the_agent_was_down_uses_up_the_budget, "")
{
    create_pool(3, "InPlace", "{'disruptions':{'windows':[" CLOSED "]}}");
    set_memory("144Mi");
    stop_agent();
    suffer("pool-1", QEMU_GETS_SIGKILL);
    pass_time(1000);
    start_agent(NULL);
    assert_untouched("pool-0");
    assert_untouched("pool-2");
    wait_until_complete();
}
