/* VirtualMachineOperations. */
#include "tests/unit/harness/objects.h"

#define assert_phase(label, phase) assert_field(label, "status.phase", phase)

AGENT_TEST(each_operation_under_each_policy, "")
{
    static const struct {
        const char *policy, *type, *phase;
        unsigned starts;
        gboolean runs;
    } steps[] = {
        { "AlwaysOff", "Start", "Failed", 0, FALSE },
        { "AlwaysOff", "Restart", "Failed", 0, FALSE },
        { "AlwaysOff", "Stop", "Completed", 0, FALSE },
        { "Manual", "Stop", "Completed", 0, FALSE },
        { "Manual", "Start", "Completed", 1, TRUE },
        { "Manual", "Start", "Completed", 1, TRUE },
        { "Manual", "Restart", "Completed", 2, TRUE },
        { "Manual", "Stop", "Completed", 2, FALSE },
        { "Manual", "Restart", "Completed", 3, TRUE },
        { "AlwaysOn", "Stop", "Failed", 3, TRUE },
        { "AlwaysOn", "Start", "Completed", 3, TRUE },
        { "AlwaysOn", "Restart", "Completed", 4, TRUE },
        { "AlwaysOnUnlessStoppedManually", "Restart", "Completed", 5, TRUE },
        { "AlwaysOnUnlessStoppedManually", "Stop", "Completed", 5, FALSE },
        { "AlwaysOnUnlessStoppedManually", "Stop", "Completed", 5, FALSE },
        { "AlwaysOnUnlessStoppedManually", "Start", "Completed", 6, TRUE },
    };
    create_vm("node", "{'runPolicy':'AlwaysOff'}");
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_test_message("step %zu", i);
        patch_spec("vm/node", text("{'runPolicy':'%s'}", steps[i].policy));
        const char *operation = operate("node", steps[i].type, FALSE);
        pass_time(SHUTDOWN_S + BOOT_S);
        assert_phase(operation, steps[i].phase);
        if (g_str_equal(steps[i].phase, "Failed"))
            assert_message(operation, text("is %s, which forbids", steps[i].policy));
        assert_running(steps[i].runs ? "node" : "");
        assert_field("vm/node", "status.allocated.cpu", steps[i].runs ? "1" : "");
        g_assert_cmpuint(OR_EMPTY(fake_domain("node"))->starts, ==, steps[i].starts);
    }
}

AGENT_TEST(stop_waits_out_the_grace_period_unless_it_is_forced, "")
{
    fake_faults.ignores_power_button = TRUE;
    create_vm("node", "{'terminationGracePeriodSeconds':3600}");
    const char *gentle = operate("node", "Stop", FALSE);
    restart_agent(NULL);
    pass_time(3599);
    assert_phase(gentle, "InProgress");
    assert_running("node");

    const char *forced = operate("node", "Stop", TRUE);
    assert_running("");
    assert_field("vm/node", "status.lastStop.reason", "Requested");
    assert_phase(forced, "Completed");
    assert_phase(gentle, "Superseded");
}

AGENT_TEST(operation_fails_for_a_missing_or_paused_vm, "")
{
    const char *lost = operate("absent", "Start", FALSE);
    assert_phase(lost, "Failed");
    assert_message(lost, "does not exist");

    create_vm("node", "{}");
    annotate("vm/node", PAUSED_ANNOTATION, "true");
    const char *refused = operate("node", "Stop", TRUE);
    assert_phase(refused, "Failed");
    assert_message(refused, "is paused");
    annotate("vm/node", PAUSED_ANNOTATION, NULL);
    assert_running("node");
}

#define WITHOUT_DISK                                                                               \
    "{'runPolicy':'Manual', 'blockDeviceRefs':[{'kind':'VirtualDisk', 'name':'late'}]}"

AGENT_TEST(blocked_start_reports_the_cause_and_completes_later, "")
{
    create_vm("node", WITHOUT_DISK);
    const char *early = operate("node", "Start", FALSE);
    assert_message(early, "virtualdisk/late does not exist");
    create("vd/late", "{'spec':{'persistentVolumeClaim':{'size':'1Mi'}}}");
    assert_phase(early, "Completed");
    assert_running("node");
}

AGENT_TEST(finished_operations_and_events_expire, "[agent]\nkeep_operations=600\nkeep_events=900\n")
{
    create_vm("node", "{}");
    create_vm("stuck", WITHOUT_DISK);
    const char *open = operate("stuck", "Start", FALSE);
    const char *finished = operate("node", "Stop", TRUE);
    pass_time(599);
    assert_phase(finished, "Completed");
    pass_time(300);
    g_assert_null(get(finished));
    g_assert_cmpstr(names("event"), !=, "");
    pass_time(300);
    assert_phase(open, "InProgress");
    g_assert_cmpstr(names("event"), ==, "");
}
