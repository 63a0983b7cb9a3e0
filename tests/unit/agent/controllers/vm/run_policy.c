/* The table of run policies in docs/power.md, and the faults below it. */
#include "tests/unit/harness/objects.h"

#define ALWAYS_ON "{'runPolicy':'AlwaysOn'}"
#define ALWAYS_OFF "{'runPolicy':'AlwaysOff'}"
#define MANUAL "{'runPolicy':'Manual'}"
#define UNLESS_STOPPED "{'runPolicy':'AlwaysOnUnlessStoppedManually'}"

enum {
    /* After this long, the end of a run does not count towards a crash loop. */
    STEADY_S = 60,
    HOUR_S = 60 * 60,
};

static const char *const startable[] = { "manual", "on", "unless" };

static void start_one_of_each(void)
{
    create_vm("manual", MANUAL);
    create_vm("on", ALWAYS_ON);
    create_vm("unless", UNLESS_STOPPED);
    operate("manual", "Start", FALSE);
    pass_time(STEADY_S);
}

typedef enum {
    BOTH_UP,
    AGENT_DOWN,
    LIBVIRTD_DOWN,
} Outage;

static void set_down(Outage outage, gboolean is_down)
{
    if (outage == LIBVIRTD_DOWN)
        fake_libvirt_set_down(is_down);
    else if (outage == AGENT_DOWN && is_down)
        stop_agent();
    else if (outage == AGENT_DOWN)
        start_agent(NULL);
    pass_time(STEADY_S);
}

AGENT_TEST(each_end_of_a_run_under_each_policy, "")
{
    static const struct {
        FakeIncident incident;
        Outage outage;
        const char *reason, *running;
    } cases[] = {
        { GUEST_POWERS_OFF, BOTH_UP, "PoweredOff", "on" },
        { GUEST_POWERS_OFF, AGENT_DOWN, "PoweredOff", "on" },
        { GUEST_POWERS_OFF, LIBVIRTD_DOWN, "Crashed", "on unless" },
        { GUEST_PANICS, BOTH_UP, "Panicked", "on unless" },
        { GUEST_PANICS, AGENT_DOWN, "Panicked", "on unless" },
        { GUEST_PANICS, LIBVIRTD_DOWN, "Panicked", "on unless" },
        { QEMU_GETS_SIGKILL, BOTH_UP, "Crashed", "on unless" },
        { QEMU_GETS_SIGKILL, AGENT_DOWN, "Crashed", "on unless" },
        { QEMU_GETS_SIGKILL, LIBVIRTD_DOWN, "Crashed", "on unless" },
        { QEMU_GETS_SIGTERM, BOTH_UP, "Crashed", "on unless" },
        { QEMU_GETS_SIGTERM, AGENT_DOWN, "PoweredOff", "on" },
        { QEMU_GETS_SIGTERM, LIBVIRTD_DOWN, "Crashed", "on unless" },
        { VIRSH_DESTROY, BOTH_UP, "Destroyed", "on unless" },
        { VIRSH_DESTROY, AGENT_DOWN, "Destroyed", "on unless" },
    };
    start_one_of_each();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        set_down(cases[i].outage, TRUE);
        for (size_t vm = 0; vm < G_N_ELEMENTS(startable); vm++)
            suffer(startable[vm], cases[i].incident);
        set_down(cases[i].outage, FALSE);
        assert_running(cases[i].running);

        /* The outcome is stored. */
        restart_agent(NULL);
        assert_running(cases[i].running);
        assert_state("vm/manual", cases[i].reason);
        for (size_t vm = 0; vm < G_N_ELEMENTS(startable); vm++) {
            assert_field(text("vm/%s", startable[vm]), "status.lastStop.reason", cases[i].reason);
            operate(startable[vm], "Start", FALSE);
            assert_starts(startable[vm], i + 2);
        }
    }
}

AGENT_TEST(poweroff_of_an_undefined_domain_is_a_manual_stop, "")
{
    create_vm("node", UNLESS_STOPPED);
    suffer("node", VIRSH_UNDEFINE);
    suffer("node", GUEST_POWERS_OFF);
    pass_time(HOUR_S);
    assert_state("vm/node", "PoweredOff");
    test_assert_contains(field("vm/node", "status.summary.tip"), "dvpnode start");
    assert_running("");
}

AGENT_TEST(restarts_of_the_daemons_and_an_undefine_change_nothing, "")
{
    start_one_of_each();
    create_vm("stopped", UNLESS_STOPPED);
    operate("stopped", "Stop", TRUE);
    suffer("unless", VIRSH_UNDEFINE);
    suffer("stopped", VIRSH_UNDEFINE);
    for (Outage outage = AGENT_DOWN; outage <= LIBVIRTD_DOWN; outage++) {
        set_down(outage, TRUE);
        set_down(outage, FALSE);
        assert_running("manual on unless");
        assert_state("vm/stopped", "Stopped");
        for (size_t vm = 0; vm < G_N_ELEMENTS(startable); vm++)
            assert_starts(startable[vm], 1);
    }

    operate("unless", "Restart", TRUE);
    operate("stopped", "Restart", TRUE);
    assert_running("manual on stopped unless");
    g_assert_true(fake_domain("unless")->is_defined);
}

AGENT_TEST(outage_of_libvirt_is_reported_without_a_change_of_phase, "")
{
    create_vm("node", "{}");
    set_down(LIBVIRTD_DOWN, TRUE);
    assert_state("vm/node", "LibvirtUnreachable");
    assert_field("vm/node", "status.phase", "Running");
    set_down(LIBVIRTD_DOWN, FALSE);
    assert_state("vm/node", "Running");
}

AGENT_TEST(each_change_of_policy, "")
{
    static const struct {
        const char *from;
        const char *operation; /* Or NULL. */
        gboolean runs;
    } origins[] = {
        { ALWAYS_ON, NULL, TRUE },         { UNLESS_STOPPED, NULL, TRUE },
        { UNLESS_STOPPED, "Stop", FALSE }, { MANUAL, NULL, FALSE },
        { MANUAL, "Start", TRUE },         { ALWAYS_OFF, NULL, FALSE },
    };
    static const char *const policies[] = { ALWAYS_ON, UNLESS_STOPPED, MANUAL, ALWAYS_OFF };
    for (size_t i = 0; i < G_N_ELEMENTS(origins) * G_N_ELEMENTS(policies); i++) {
        const typeof(*origins) *origin = &origins[i / G_N_ELEMENTS(policies)];
        const char *to = policies[i % G_N_ELEMENTS(policies)];
        g_test_message("from %s to %s", origin->from, to);
        create_vm("node", origin->from);
        if (origin->operation)
            operate("node", origin->operation, FALSE);
        pass_time(STEADY_S);
        assert_running(origin->runs ? "node" : "");

        patch_spec("vm/node", to);
        pass_time(STEADY_S);
        gboolean stays = g_str_equal(to, MANUAL) || g_str_equal(to, origin->from);
        gboolean runs = stays ? origin->runs : !g_str_equal(to, ALWAYS_OFF);
        assert_running(runs ? "node" : "");
        assert_field("vm/node", "status.phase", runs ? "Running" : "Stopped");
        if (origin->runs)
            assert_starts("node", 1);
        hold_agent();
        delete_object("vd/node");
        delete_object("vm/node");
        release_agent();
    }
}

AGENT_TEST(manual_stop_does_not_return_with_its_policy, "")
{
    create_vm("node", MANUAL);
    operate("node", "Start", FALSE);
    operate("node", "Stop", TRUE);
    patch_spec("vm/node", UNLESS_STOPPED);
    patch_spec("vm/node", MANUAL);
    pass_time(HOUR_S);
    assert_running("node");
    assert_starts("node", 2);
}

AGENT_TEST(always_off_shuts_the_guest_down_and_drops_its_address, "")
{
    create_class("small", "{}");
    create_instance("node", "small", "{}");
    wait_for_state("instance/node", "Running");
    edit_class("small", ALWAYS_OFF);
    g_assert_cmpint(wait_for_state("instance/node", "Stopped"), ==, SHUTDOWN_S);
    g_assert_cmpint(fake_domain("node")->shutoff_reason, ==, SHUTOFF_SHUTDOWN);
    assert_field("instance/node", "status.phase", "Stopped");
    assert_field("instance/node", "status.addresses", "[]");
    assert_field("vm/node", "status.ipAddress", "");
}

AGENT_TEST(guest_that_ignores_the_power_button_gets_its_whole_grace_period, "")
{
    fake_faults.ignores_power_button = TRUE;
    create_vm("node", "{'terminationGracePeriodSeconds':300}");
    patch_spec("vm/node", ALWAYS_OFF);
    pass_time(100);
    assert_state("vm/node", "Stopping");
    g_assert_cmpuint(fake_domain("node")->button_presses, >, 1);

    restart_agent(NULL);
    g_assert_cmpint(wait_for_state("vm/node", "Stopped"), ==, 200);
    g_assert_cmpint(fake_domain("node")->shutoff_reason, ==, SHUTOFF_DESTROYED);
    assert_field("vm/node", "status.lastStop.reason", "Requested");
    g_assert_nonnull(event_message("vm/node", "Stopping"));
    g_assert_nonnull(event_message("vm/node", "PoweringOff"));
}

AGENT_TEST(stop_is_never_called_off, "")
{
    fake_faults.ignores_power_button = TRUE;
    create_vm("node", ALWAYS_ON);
    patch_spec("vm/node", ALWAYS_OFF);
    patch_spec("vm/node", ALWAYS_ON);
    g_assert_cmpint(wait_for("vm/node", "status.lastStop.reason", "Requested"), ==, 60);
    assert_starts("node", 2);
}

AGENT_TEST(failing_starts_back_off_and_say_why, "")
{
    static const gint64 delays_s[] = { 1, 2, 4, 8, 16, 32, 64, 120, 120 };
    fake_faults.start_error = "no such emulator";
    create_vm("node", "{}");
    for (size_t i = 0; i < G_N_ELEMENTS(delays_s); i++) {
        const char *tip = text("after %zu that failed", i + 1);
        assert_field("vm/node", "status.phase", "Pending");
        assert_message("vm/node", "no such emulator");
        pass_time(delays_s[i] - 1);
        if (i > 0)
            test_assert_contains(field("vm/node", "status.summary.tip"), tip);
        pass_time(1);
    }

    fake_faults.start_error = NULL;
    patch_spec("vm/node", "{'cpu':{'cores':2}}");
    assert_running("node");
}

AGENT_TEST(crash_loop_backs_off_until_a_run_is_steady, "")
{
    static const gint64 delays_s[] = { 0, 1, 2, 4 };
    create_vm("node", "{}");
    for (size_t i = 0; i < G_N_ELEMENTS(delays_s); i++) {
        suffer("node", QEMU_GETS_SIGTERM);
        if (delays_s[i]) {
            assert_state("vm/node", "StartDelayed");
            assert_message("vm/node", "the log of default_node");
        }
        g_assert_cmpint(wait_for("vm/node", "status.phase", "Running"), ==, delays_s[i]);
    }
    pass_time(STEADY_S);
    suffer("node", QEMU_GETS_SIGTERM);
    assert_running("node");
}

AGENT_TEST(paused_vm_is_observed_but_not_restarted, "")
{
    create_vm("node", "{}");
    annotate("vm/node", PAUSED_ANNOTATION, "true");
    suffer("node", VIRSH_DESTROY);
    pass_time(HOUR_S);
    assert_state("vm/node", "Paused");
    assert_running("");
    annotate("vm/node", PAUSED_ANNOTATION, NULL);
    assert_running("node");
}

AGENT_TEST(suspended_domain_is_reported_and_left_alone, "")
{
    create_vm("node", "{}");
    suffer("node", VIRSH_SUSPEND);
    pass_time(HOUR_S);
    assert_state("vm/node", "DomainPaused");
    assert_field("vm/node", "status.phase", "Pause");
    suffer("node", VIRSH_RESUME);
    wait_for_state("vm/node", "Running");
    assert_starts("node", 1);
}

AGENT_TEST(guest_paused_by_a_full_disk_is_resumed_within_32_seconds, "")
{
    create_vm("node", "{}");
    suffer("node", GUEST_FILLS_DISK);
    pass_time(HOUR_S);
    assert_condition("vm/node", "OutOfDiskSpace", "True");
    fake_faults.is_disk_full = FALSE;
    g_assert_cmpint(wait_for("vm/node", "status.phase", "Running"), <=, 32);
    assert_condition("vm/node", "OutOfDiskSpace", "");
    assert_starts("node", 1);
}

AGENT_TEST(watchdog_reset_is_an_event_and_no_stop, "")
{
    create_vm("node", "{}");
    suffer("node", GUEST_WATCHDOG_FIRES);
    g_assert_nonnull(event_message("vm/node", "WatchdogReset"));
    assert_field("vm/node", "status.lastStop", "");
}

AGENT_TEST(virsh_start_is_a_manual_start_unless_the_policy_is_always_off, "")
{
    static const char *const policies[] = { UNLESS_STOPPED, MANUAL };
    create_vm("node", "{}");
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        patch_spec("vm/node", policies[i]);
        operate("node", "Stop", TRUE);
        suffer("node", VIRSH_START);
        pass_time(HOUR_S);
        assert_state("vm/node", "Running");
        assert_field("vm/node", "status.hold", "");
        assert_field("vm/node", "status.allocated.cpu", "1");
        assert_field("vm/node", "status.restartAwaitingChanges", "");
    }

    patch_spec("vm/node", ALWAYS_OFF);
    wait_for_state("vm/node", "Stopped");
    suffer("node", VIRSH_START);
    assert_state("vm/node", "Stopping");
    wait_for_state("vm/node", "Stopped");
    assert_running("");
}

AGENT_TEST(host_reboot_under_each_policy, "")
{
    start_one_of_each();
    create_vm("off", ALWAYS_OFF);
    create_vm("stopped", UNLESS_STOPPED);
    operate("stopped", "Stop", TRUE);
    reboot_host(NULL);
    pass_time(HOUR_S);
    assert_running("on stopped unless");
    for (size_t vm = 0; vm < G_N_ELEMENTS(startable); vm++)
        assert_field(text("vm/%s", startable[vm]), "status.lastStop.reason", "HostRebooted");
}

static gboolean all_but_slow_boot(const MachinePlan *plan)
{
    return !g_str_has_suffix(plan->name, "slow");
}

AGENT_TEST(vms_start_by_priority_after_a_host_boot_and_hold_their_turn_until_ready, "")
{
    fake_faults.boots = all_but_slow_boot;
    create("pc/high", "{'value':10}");
    create("pc/low", "{'value':-1}");
    create_vm("a-last", "{'priorityClassName':'low'}");
    create_vm("slow", "{}");
    create_vm("z-first", "{'priorityClassName':'high'}");

    reboot_host("[host]\nparallel_starts=1\n");
    assert_running("z-first");
    assert_state("vm/slow", "WaitingForTurn");
    g_assert_cmpint(wait_for("vm/slow", "status.phase", "Running"), ==, BOOT_S);
    assert_state("vm/a-last", "WaitingForTurn");
    g_assert_cmpint(wait_for("vm/a-last", "status.phase", "Running"), ==, 30);
}
