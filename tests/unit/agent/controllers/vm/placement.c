/* A VirtualMachineClass's sizing policy, and the Host's labels and taints. */
#include "tests/unit/harness/objects.h"

#define OF_CLASS "{'virtualMachineClassName':'special'}"
#define TOLERATION "'key':'repair', 'operator':'Exists'"

static void create_machine_class(const char *spec)
{
    create("vmclass/special", text("{'spec':{'cpu':{'type':'Host'}, %s}}", spec));
}

AGENT_TEST(selectors_are_matched_against_the_labels_of_the_host, "")
{
    create_machine_class("'nodeSelector':{'matchLabels':{'zone':'a'}}");
    create_vm("node", OF_CLASS);
    create_class("picky",
                 "{'virtualMachine':{'nodeSelector':{'disk':'ssd', 'nodeSelectorTerms':["
                 "{'matchExpressions':[{'key':'rack', 'operator':'Gt', 'values':['3']}]}]}}}");
    create_instance("picky", "picky", "{}");
    assert_message("vm/node", "asks for zone=a, and the host has no such label");
    assert_message("instance/picky", "asks for disk=ssd");

    patch(host_label(), "{'metadata':{'labels':{'zone':'a', 'disk':'ssd', 'rack':'2'}}}");
    assert_running("node");
    assert_message("instance/picky", "asks for rack Gt 3, and the host has rack=2");
    assert_field("class/picky", "status.availableInstances", "0");
    patch(host_label(), "{'metadata':{'labels':{'rack':'4'}}}");
    assert_running("node picky");

    test_assert_contains(refused_create("host/another", "{'spec':{}}"), "an agent has one Host");
}

AGENT_TEST(no_schedule_taint_blocks_new_vms_and_no_execute_stops_running_ones, "")
{
    create_machine_class("'tolerations':[{" TOLERATION "}]");
    create_vm("old", "{}");
    patch_spec(host_label(), "{'taints':[{'key':'repair', 'effect':'NoSchedule'}]}");
    operate("old", "Restart", TRUE);
    create_vm("new", "{}");
    assert_message("vm/new", "the taint repair:NoSchedule");
    create_vm("classy", OF_CLASS);
    create_vm("timed", "{'tolerations':[{" TOLERATION ", 'tolerationSeconds':3600}]}");
    pass_time(BOOT_S);
    assert_running("classy old timed");

    patch_spec(host_label(), "{'taints':[{'key':'repair', 'effect':'NoExecute'}]}");
    g_assert_cmpint(wait_for_state("vm/old", "Unschedulable"), ==, SHUTDOWN_S);
    g_assert_cmpint(wait_for_state("vm/timed", "Unschedulable"), ==, 3600);
    assert_running("classy");

    patch_spec(host_label(), "{'taints':null, 'unschedulable':true}");
    assert_running("classy old timed");
    assert_message("vm/new", "unschedulable");
}
