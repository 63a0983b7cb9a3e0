/* Which VMs get the host's CPU and memory when there is not enough for all. */
#include <unistd.h>

#include "tests/unit/harness/objects.h"

#define ONE_CORE allocatable_cpu(1000)
#define assert_waits(label) assert_state(label, "InsufficientResources")

enum {
    /* Those of a VM with 1 core at 100%. */
    SHARES_PER_CORE = 40,
};

static void check_domains_fit_in_one_core(void)
{
    g_autoptr(GPtrArray) domains = fake_domains();
    unsigned shares = 0;
    for (guint i = 0; i < domains->len; i++) {
        const FakeDomain *domain = domains->pdata[i];
        shares += domain->state == DOMAIN_OFF ? 0 : domain->cpu_shares;
    }
    g_assert_cmpuint(shares, <=, SHARES_PER_CORE);
}

static void set_up(void)
{
    create("pc/low", "{'value':-1}");
    create("pc/high", "{'value':10}");
    create("pc/polite", "{'value':10, 'preemptionPolicy':'Never'}");
    check_always(check_domains_fit_in_one_core);
}

static const char *sized(unsigned percent, const char *priority_class)
{
    return text("{'cpu':{'coreFraction':'%u%%'}, 'priorityClassName':'%s'}", percent,
                priority_class);
}

AGENT_TEST(vm_that_does_not_fit_waits_and_reports_the_amounts, ONE_CORE)
{
    set_up();
    create_class("small", "{'virtualMachine':{'cpu':{'coreFraction':'20%'}}}");
    create_vm("first", sized(50, ""));
    create_vm("large", sized(75, ""));
    assert_waits("vm/large");
    assert_field("vm/large", "status.summary.message",
                 "it needs 750m of CPU; it can have 500m of CPU, out of the host's 1 of CPU");
    assert_field(host_label(), "status.capacity.cpu", text("%ld", sysconf(_SC_NPROCESSORS_ONLN)));
    assert_field(host_label(), "status.allocatable.cpu", "1");
    assert_field(host_label(), "status.allocated.cpu", "500m");
    assert_field(host_label(), "status.allocated.memory", "425Mi");
    assert_field(host_label(), "status.free.cpu", "500m");
    assert_field("class/small", "status.availableInstances", "2");

    create_vm("small", sized(25, ""));
    assert_running("first small");
    operate("first", "Stop", TRUE);
    assert_running("large small");
    assert_field("class/small", "status.availableInstances", "0");
}

AGENT_TEST(memory_includes_overhead_and_overcommit_is_configurable, allocatable_memory(300))
{
    create_vm("node", "{}");
    assert_waits("vm/node");
    assert_message("vm/node", "needs 425Mi of memory");
    test_assert_contains(field("vm/node", "status.summary.tip"), "cannot fit");

    restart_agent(text("%smemory_overcommit=1.5\n", allocatable_memory(300)));
    assert_running("node");
    restart_agent(allocatable_memory(300));
    assert_message(host_label(), "125Mi of memory more");
    assert_running("node");
}

AGENT_TEST(simultaneous_starts_never_exceed_capacity, ONE_CORE)
{
    set_up();
    hold_agent();
    for (int i = 0; i < 8; i++)
        create_vm(text("vm%d", i), sized(30, ""));
    release_agent();
    g_assert_cmpuint(strlen(running_domains()), ==, strlen("vm0 vm1 vm2"));
    assert_field(host_label(), "status.waitingMachines", "5");
}

AGENT_TEST(crash_and_restart_keep_the_allocation_and_growth_waits_for_capacity, ONE_CORE)
{
    set_up();
    create_vm("node", sized(50, ""));
    patch_spec("vm/node", "{'disruptions':{'restartApprovalMode':'Automatic'}}");
    create_vm("other", sized(50, ""));
    create_vm("waiting", sized(50, "polite"));
    suffer("node", QEMU_GETS_SIGKILL);
    assert_running("node other");

    patch_spec("vm/node", "{'bootloader':'EFI', 'cpu':{'coreFraction':'75%'}}");
    assert_state("vm/node", "RestartWaits");
    patch_spec("vm/node", "{'bootloader':'BIOS'}");
    assert_state("vm/node", "ChangeWaits");
    operate("node", "Restart", TRUE);
    assert_state("vm/node", "ChangeWaits");
    assert_field("vm/node", "status.allocated.cpu", "500m");

    delete_object("vm/waiting");
    delete_object("vm/other");
    wait_for("vm/node", "status.allocated.cpu", "750m");
    assert_condition("vm/node", "ConfigurationApplied", "True");
    assert_starts("node", 3);
}

AGENT_TEST(capacity_is_granted_by_priority_and_then_first_come_first_served, ONE_CORE)
{
    set_up();
    create_vm("holder", sized(100, "high"));
    create_vm("b", sized(50, ""));
    create_vm("a", sized(50, ""));
    create_vm("z", sized(50, "polite"));
    assert_running("holder");
    operate("holder", "Stop", TRUE);
    assert_running("b z");
}

AGENT_TEST(preemption_stops_the_fewest_vms_and_they_restart_later, ONE_CORE)
{
    set_up();
    create_vm("a", sized(25, "low"));
    create_vm("b", sized(25, "low"));
    create_vm("big", "{'cpu':{'coreFraction':'50%'}, 'runPolicy':'Manual'}");
    operate("big", "Start", FALSE);
    pass_time(BOOT_S);

    create_vm("urgent", sized(50, "high"));
    assert_message("vm/urgent", "lower priority");
    g_assert_true(g_str_has_suffix(field("vm/urgent", "status.summary.message"), ": default/big"));
    assert_message("vm/big", "makes way for");
    assert_message("vm/big", "is shutting down");
    pass_time(SHUTDOWN_S);
    assert_running("a b urgent");
    g_assert_true(g_file_test(disk_path("big"), G_FILE_TEST_EXISTS));

    /* The preempted VM outranks the two small VMs, and preempts them in turn. */
    pass_time(SHUTDOWN_S);
    assert_running("big urgent");
    delete_object("vm/urgent");
    pass_time(BOOT_S + 60);
    assert_running("a b big");
}

AGENT_TEST(no_vm_is_preempted_needlessly_or_by_a_class_that_never_preempts, ONE_CORE)
{
    set_up();
    create_vm("peer", sized(50, "high"));
    create_vm("low", sized(50, "low"));
    create_vm("large", sized(75, "high"));
    create_vm("polite", sized(50, "polite"));
    pass_time(3600);
    assert_waits("vm/large");
    assert_waits("vm/polite");
    assert_running("low peer");
    g_assert_cmpuint(fake_domain("low")->button_presses, ==, 0);

    operate("peer", "Stop", FALSE);
    pass_time(60);
    assert_running("large");
}

AGENT_TEST(victim_stays_down_while_its_preemptor_waits_for_a_slow_stop, ONE_CORE)
{
    set_up();
    fake_faults.ignores_power_button = TRUE;
    create_vm("slow", sized(50, "high"));
    patch_spec("vm/slow", "{'terminationGracePeriodSeconds':3600}");
    create_vm("victim", sized(50, ""));
    operate("slow", "Stop", FALSE);

    create_vm("urgent", sized(100, "high"));
    pass_time(3000);
    assert_message("vm/urgent", "a VM that is stopping");
    assert_waits("vm/victim");
    assert_starts("victim", 1);
    wait_for_state("vm/slow", "Stopped");
    assert_running("urgent");
}

AGENT_TEST(recreated_vm_keeps_its_allocation_while_another_vm_waits, ONE_CORE)
{
    set_up();
    create_class("small", "{}");
    create_instance("node", "small", "{'updatePolicy':'Recreate'}");
    const char *uid = field("vm/node", "metadata.uid");
    create_vm("waiting", "{}");

    edit_class("small", "{'memory':{'size':'128Mi'}}");
    pass_time(3600);
    g_assert_cmpstr(field("vm/node", "metadata.uid"), !=, uid);
    assert_running("node");
    g_assert_null(fake_domain("waiting"));
    operate("node", "Stop", TRUE);
    assert_running("waiting");
}

AGENT_TEST(vms_that_ran_before_a_host_boot_get_capacity_first, ONE_CORE)
{
    set_up();
    create_vm("ran", "{}");
    create_vm("new", "{}");
    assert_waits("vm/new");
    reboot_host(NULL);
    pass_time(3600);
    assert_running("ran");
    assert_starts("ran", 2);
}

AGENT_TEST(priority_classes_behave_as_in_kubernetes, "")
{
    create_vm("plain", "{'runPolicy':'AlwaysOff'}");
    create_vm("named", "{'priorityClassName':'late'}");
    assert_state("vm/named", "PriorityClassNotFound");
    create("pc/late", "{'value':7, 'globalDefault':true}");
    assert_field("vm/plain", "status.priority", "7");
    assert_field("vm/named", "status.priority", "7");

    test_assert_contains(refused_create("pc/other", "{'value':1, 'globalDefault':true}"),
                         "is the default already");
    test_assert_contains(refused_patch("pc/late", "{'value':8}"), "value: cannot be changed");
    test_assert_contains(refused_create("pc/huge", "{'value':1000000001}"), "is too large");
    test_assert_contains(refused_create("pc/system-mine", "{'value':1}"),
                         "reserved for the built-in");

    delete_object("pc/late");
    assert_field("vm/plain", "status.priority", "0");
    operate("named", "Restart", TRUE);
    assert_starts("named", 2);
    assert_field("vm/named", "status.priority", "7");
}

/* Whatever happens, the domains fit, and no capacity lies idle that a waiting VM could use. */
AGENT_TEST(random_events_never_overcommit_and_leave_no_capacity_unused, ONE_CORE)
{
    enum {
        VMS = 6,
        STEPS = 150
    };
    static const char *const classes[] = { "low", "", "high", "polite" };
    g_autoptr(GRand) random = test_random();
    set_up();
    for (int i = 0; i < VMS; i++)
        create_vm(text("vm%d", i), sized(50, classes[i % G_N_ELEMENTS(classes)]));

    for (int step = 0; step < STEPS; step++) {
        const char *name = text("vm%d", g_rand_int_range(random, 0, VMS));
        gboolean runs = strstr(running_domains(), name) != NULL;
        int choice = g_rand_int_range(random, 0, 8);
        if (choice < 4)
            operate(name, (const char *[]){ "Start", "Start", "Stop", "Restart" }[choice], FALSE);
        else if (choice < 6 && runs)
            suffer(name, choice == 4 ? QEMU_GETS_SIGKILL : GUEST_POWERS_OFF);
        else if (choice == 6)
            restart_agent(NULL);
        else if (choice == 7)
            reboot_host(NULL);
        pass_time(g_rand_int_range(random, 0, 2 * BOOT_S));
        if (step % 10)
            continue;
        pass_time(600);
        if (json_integer_at(get(host_label()), "status.waitingMachines"))
            g_assert_cmpuint(strlen(running_domains()), ==, strlen("vm0 vm1"));
    }
}
