/* Which instances a group creates and deletes. */
#include "tests/unit/agent/controllers/group/pool.h"

AGENT_TEST(scaling_down_removes_the_newest_unless_an_annotation_overrides_it, "")
{
    create_pool(5, "InPlace", "{}");
    annotate("instance/pool-1", REMOVAL, "First");
    annotate("instance/pool-4", REMOVAL, "Never");
    g_assert_cmpstr(dry_run(POOL, "{'replicas':3}", "deleted"), ==, "pool-1 pool-3");

    scale(4);
    assert_instances("pool-0 pool-2 pool-3 pool-4");
    scale(3);
    assert_instances("pool-0 pool-2 pool-4");
    scale(0);
    assert_instances("pool-4");
    assert_pool("Waiting", "Protected", "1 too many");
    annotate("instance/pool-4", REMOVAL, NULL);
    assert_instances("");
    g_assert_cmpstr(names("vd"), ==, "");
}

static void replace_deleted_instance(const char *update_policy, const char *expected)
{
    create_instance("pool-1", "small", "{}");
    create_pool(2, update_policy, "{}");
    assert_instances("pool-0 pool-1 pool-2");
    assert_field("instance/pool-1", "metadata.ownerReferences", "");
    assert_field("instance/pool-2", "metadata.labels",
                 "{'dvpnode.io/group':'pool','dvpnode.io/index':'2'}");

    const char *disk = disk_path("pool-0-boot");
    delete_object("instance/pool-0");
    assert_running(expected);
    assert_starts("pool-2", 1);
    g_assert_false(g_file_test(disk, G_FILE_TEST_EXISTS));
}

AGENT_TEST(in_place_skips_a_taken_name_and_reuses_the_index_of_a_deleted_instance, "")
{
    replace_deleted_instance("InPlace", "pool-0 pool-1 pool-2");
}

AGENT_TEST(recreate_skips_a_taken_name_and_replaces_a_deleted_instance_with_a_new_index, "")
{
    replace_deleted_instance("Recreate", "pool-1 pool-2 pool-3");
}

AGENT_TEST(recreate_uses_no_index_twice_even_after_the_agent_restarts, "")
{
    create_pool(2, "Recreate", "{}");
    scale(0);
    assert_instances("");
    restart_agent(NULL);
    scale(1);
    assert_instances("pool-2");
}

AGENT_TEST(each_instance_gets_its_own_secret_and_address, "")
{
    create_pool(2, "InPlace",
                "{'template':{'spec':{'cloudInit':{'secretName':'join-{{ instance.index }}'},"
                " 'virtualMachineIPAddressName':'{{ instance.name }}'}}}");
    for (int i = 0; i < 2; i++) {
        const char *label = text("instance/pool-%d", i);
        assert_field(label, "spec.cloudInit", text("{'secretName':'join-%d'}", i));
        assert_field(label, "spec.virtualMachineIPAddressName", text("pool-%d", i));
    }
}

AGENT_TEST(binary_user_data_is_left_unchanged, "")
{
    static const char data[] = "\x1f\x8b\xff{{ instance.name }}";
    g_autofree char *encoded = g_base64_encode((const guchar *)data, strlen(data));
    create_pool(1, "InPlace",
                text("{'template':{'spec':{'cloudInit':{'userDataBase64':'%s'}}}}", encoded));
    assert_field("secret/cloud-init-pool-0", "data.userData", encoded);
}

AGENT_TEST(status_counts_waiting_instances_and_reports_their_blockers, allocatable_cpu(1000))
{
    create_pool(2, "InPlace", "{'template':{'spec':{'instanceClassName':'late'}}}");
    assert_pool("Waiting", "ClassNotReady", "late does not exist");
    assert_counts("2 0 0 0 2");

    create_class("late", "{'rootDisk':{'image':{'name':'absent'}}}");
    assert_pool("Waiting", "InstancesWaiting", "clustervirtualimage/absent does not exist");
    assert_counts("2 2 0 2 2");

    /* The instances have never run, so even InPlace can change their image. */
    patch_spec("class/late", "{'rootDisk':{'image':{'name':'tiny'}}}");
    pass_time(BOOT_S);
    const char *pending = g_str_equal(running_domains(), "pool-0") ? "pool-1" : "pool-0";
    assert_counts("2 2 1 2 1");
    assert_pool("Waiting", "InstancesWaiting", pending);
    assert_message(POOL, "of CPU");
    g_assert_cmpstr(entry_field(pending, "state"), ==, "InsufficientResources");
}

AGENT_TEST(manual_policy_applies_a_change_only_to_new_instances, "")
{
    create_pool(1, "Manual", "{}");
    set_memory("160Mi");
    scale(2);
    pass_time(3600);
    g_assert_cmpstr(entry_field("pool-0", "state"), ==, "UpdateIsManual");
    assert_counts("2 2 2 1 0");
    assert_field("vm/pool-0", "spec.memory.size", "256Mi");
    assert_field("vm/pool-1", "spec.memory.size", "160Mi");
    assert_starts("pool-0", 1);
}

AGENT_TEST(no_instance_is_created_while_the_group_is_paused_or_the_host_is_cordoned, "")
{
    create_pool(1, "InPlace", "{}");
    annotate(POOL, PAUSED_ANNOTATION, "true");
    scale(2);
    assert_pool("Paused", "Paused", "");
    assert_instances("pool-0");

    patch_spec(host_label(), "{'unschedulable':true}");
    annotate(POOL, PAUSED_ANNOTATION, NULL);
    assert_state(POOL, "HostCordoned");
    assert_counts("2 1 1 1 1");
    patch_spec(host_label(), "{'unschedulable':false}");
    assert_instances("pool-0 pool-1");
}

AGENT_TEST(deletion_ignores_disruption_rules_but_keeps_protected_instances, "")
{
    create_pool(2, "InPlace", "{'disruptions':{'approvalMode':'Manual', 'drain':{}}}");
    annotate("instance/pool-0", REMOVAL, "Never");
    const char *disk = disk_path("pool-1-boot");
    delete_object(POOL);
    pass_time(3600);
    g_assert_null(get(POOL));
    assert_instances("pool-0");
    g_assert_cmpstr(names("vd"), ==, "pool-0-boot");
    g_assert_false(g_file_test(disk, G_FILE_TEST_EXISTS));
    assert_running("pool-0");
    assert_starts("pool-0", 1);
}

AGENT_TEST(orphans_keep_running_and_are_not_adopted_by_a_new_group, "")
{
    create_pool(1, "InPlace", "{}");
    delete_object(POOL "?propagationPolicy=Orphan");
    assert_field("instance/pool-0", "metadata.ownerReferences", "");
    g_assert_null(object_label_value(stored("instance/pool-0"), "dvpnode.io/group"));

    create_pool(1, "InPlace", "{}");
    assert_running("pool-0 pool-1");
    delete_object(POOL);
    pass_time(3600);
    assert_running("pool-0");
    assert_starts("pool-0", 1);
}
