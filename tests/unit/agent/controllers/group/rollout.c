/* Rollouts in a group of three. */
#include "tests/unit/agent/controllers/group/pool.h"

#define ALL "pool-0 pool-1 pool-2"
#define TOO_LITTLE_TO_BOOT "16Mi"

enum {
    READY_TIMEOUT_S = 600,
};

static gboolean has_enough_memory(const MachinePlan *plan)
{
    return plan->memory_kib > 16 << 10;
}

static void start_three(const char *update_policy, const char *spec)
{
    fake_faults.boots = has_enough_memory;
    create_class("small", "{'etcdDisk':{'size':'2Mi'}}");
    create_pool(3, update_policy, spec);
    wait_until_complete();
    record_history();
}

static void assert_none_is_disturbed(void)
{
    pass_time(120);
    assert_running(ALL);
    assert_outages("");
    g_assert_cmpuint(history.max_instances, ==, 3);
}

/* The agent is restarted every few seconds, so at each stage of each instance's update. */
static void roll_through_restarts(const char *memory)
{
    set_memory(memory);
    for (int i = 0; !g_str_equal(field(POOL, "status.phase"), "Ready"); i++) {
        g_assert_cmpint(i, <, 100);
        restart_agent(NULL);
        pass_time(SHUTDOWN_S - 1);
    }
    wait_until_complete();
}

AGENT_TEST(labels_are_added_changed_and_removed_without_a_restart, "")
{
    static const char *const values[] = { "gold", "iron", NULL };
    start_three("Recreate", "{}");
    patch("instance/pool-0", "{'metadata':{'labels':{'theirs':'1'}}}");
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        const char *map = values[i] ? text("{'tier':'%s'}", values[i]) : "{'tier':null}";
        patch_spec(POOL,
                   text("{'template':{'metadata':{'labels':%s, 'annotations':%s}}}", map, map));
        edit_class("small", text("{'additionalLabels':%s}", map));
        for (int index = 0; index < 3; index++) {
            const Object *instance = stored(text("instance/pool-%d", index));
            g_assert_cmpstr(object_label_value(instance, "tier"), ==, values[i]);
            g_assert_cmpstr(object_annotation(instance, "tier"), ==, values[i]);
            g_assert_cmpstr(object_label_value(stored(text("vm/pool-%d", index)), "tier"), ==,
                            values[i]);
        }
    }
    assert_field("instance/pool-0", "metadata.labels.theirs", "1");
    assert_none_is_disturbed();
    wait_until_complete();
}

#define EFI "{'virtualMachine':{'bootloader':'EFI'}}"
#define NEW_DATA "{'template':{'spec':{'cloudInit':{'userData':'#!/bin/true'}}}}"

AGENT_TEST(dry_run_names_instances_that_would_be_restarted_replaced_or_deleted, "")
{
    create_image("other");
    start_three("InPlace", "{'template':{'spec':{'cloudInit':{'userData':'#!/bin/sh'}}}}");
    g_assert_cmpstr(dry_run("class/small", EFI, "restart"), ==, ALL);
    g_assert_cmpstr(dry_run(POOL, NEW_DATA, "not run"), ==, ALL);
    g_assert_cmpstr(
        dry_run("class/small", "{'rootDisk':{'image':{'name':'other'}}}", "not be updated"), ==,
        ALL);
    g_assert_cmpstr(dry_run("class/small", "{'virtualMachine':{'additionalLabels':{'a':'b'}}}", ""),
                    ==, "");
    g_assert_cmpstr(dry_run(POOL, "{'replicas':2}", "deleted"), ==, "pool-2");
    g_assert_cmpstr(dry_run(POOL, "{'replicas':4}", ""), ==, "");

    patch_spec(POOL, "{'template':{'spec':{'updatePolicy':'Recreate'}}}");
    g_assert_cmpstr(dry_run("class/small", EFI, "disks"), ==, ALL);
    g_assert_cmpstr(dry_run(POOL, NEW_DATA, "disks"), ==, ALL);
    assert_field(POOL, "status.forecast", "");
    assert_none_is_disturbed();
}

AGENT_TEST(impossible_change_disrupts_no_instance, "")
{
    create_image("other");
    start_three("InPlace", "{}");
    patch_spec("class/small", "{'rootDisk':{'image':{'name':'other'}},"
                              " 'virtualMachine':{'memory':{'size':'192Mi'}}}");
    assert_none_is_disturbed();
    assert_pool("Halted", "UpdateRefused", "spec.dataSource: cannot be changed");
    assert_counts("3 3 3 0 0");
    assert_field("vm/pool-0", "spec.memory.size", "256Mi");
    patch_spec("class/small", "{'rootDisk':{'image':{'name':'tiny'}},"
                              " 'virtualMachine':{'memory':{'size':'256Mi'}}}");
    wait_until_complete();

    patch_spec(POOL, "{'rollout':{'maxUnavailable':1, 'maxExpansion':0},"
                     " 'template':{'spec':{'updatePolicy':'Recreate'}}}");
    patch_spec("class/small", "{'rootDisk':{'image':{'name':'absent'}}}");
    assert_none_is_disturbed();
    assert_pool("Waiting", "UpdateWaits", "clustervirtualimage/absent does not exist");
    patch_spec("class/small", "{'rootDisk':{'image':{'name':'tiny'}}}");
    wait_until_complete();
}

AGENT_TEST(in_place_restarts_each_instance_once_and_keeps_its_disks, "")
{
    start_three("InPlace", "{}");
    const char *etcd_disk = disk_path("pool-1-etcd");
    roll_through_restarts("144Mi");
    g_assert_cmpuint(history.min_ready, ==, 2);
    g_assert_cmpuint(history.max_instances, ==, 3);
    g_assert_cmpstr(disk_path("pool-1-etcd"), ==, etcd_disk);
    for (int i = 0; i < 3; i++) {
        assert_starts(text("pool-%d", i), 2);
        g_assert_cmpint(fake_domain(text("pool-%d", i))->memory_kib, ==, 144 << 10);
    }
}

static void recreate_within(int max_unavailable, int max_expansion)
{
    start_three("Recreate", text("{'rollout':{'maxUnavailable':%d, 'maxExpansion':%d}}",
                                 max_unavailable, max_expansion));
    const char *root_disk = disk_path("pool-0-boot"), *etcd_disk = disk_path("pool-0-etcd");
    roll_through_restarts("160Mi");
    g_assert_cmpuint(history.min_ready, ==, 3 - max_unavailable);
    g_assert_cmpuint(history.max_instances, ==, 3 + max_expansion);
    assert_instances("pool-3 pool-4 pool-5");
    g_assert_cmpint(fake_domain("pool-3")->memory_kib, ==, 160 << 10);
    g_assert_false(g_file_test(root_disk, G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(etcd_disk, G_FILE_TEST_EXISTS));
}

AGENT_TEST(recreate_by_expansion, "")
{
    recreate_within(0, 1);
}

AGENT_TEST(recreate_without_expansion, "")
{
    recreate_within(1, 0);
}

AGENT_TEST(recreate_with_both_budgets, "")
{
    recreate_within(1, 2);
}

AGENT_TEST(paused_rollout_disturbs_no_instance, "")
{
    start_three("Recreate", "{'rollout':{'paused':true}}");
    set_memory("160Mi");
    assert_none_is_disturbed();
    assert_pool("Paused", "RollPaused", "");
    assert_counts("3 3 3 0 0");
    assert_condition(POOL, "UpToDate", "False");

    patch_spec(POOL, "{'rollout':{'paused':null}}");
    assert_field(POOL, "status.phase", "Rolling");
    wait_until_complete();
    assert_instances("pool-3 pool-4 pool-5");
}

AGENT_TEST(in_place_halts_at_the_first_failure_and_reverting_rolls_back, "")
{
    start_three("InPlace", "{}");
    set_memory(TOO_LITTLE_TO_BOOT);
    g_assert_cmpint(wait_for_state(POOL, "RollHalted"), >=, READY_TIMEOUT_S);
    const char *failed = history.outages;
    pass_time(3600);
    assert_pool("Halted", "RollHalted", "no address");
    assert_message(POOL, failed);
    assert_counts("3 3 2 0 0");
    g_assert_cmpint(fake_domain(failed)->memory_kib, ==, 16 << 10);

    /* A rollback needs no approval. */
    patch_spec(POOL, "{'disruptions':{'approvalMode':'Manual'}}");
    set_memory("256Mi");
    wait_until_complete();
    assert_outages(failed);
    assert_starts(failed, 3);
    g_assert_cmpint(fake_domain(failed)->memory_kib, ==, 256 << 10);
}

AGENT_TEST(recreate_halts_with_all_old_instances_ready_and_reverting_rolls_back, "")
{
    start_three("Recreate", "{}");
    set_memory(TOO_LITTLE_TO_BOOT);
    g_assert_cmpint(wait_for_state(POOL, "RollHalted"), ==, READY_TIMEOUT_S);
    pass_time(3600);
    assert_pool("Halted", "RollHalted", "no address");
    assert_message(POOL, "pool-3");
    assert_counts("3 4 3 1 0");

    set_memory("256Mi");
    pass_time(3600);
    wait_until_complete();
    assert_instances(ALL);
    assert_outages("");
    g_assert_cmpuint(history.max_instances, ==, 4);
}

AGENT_TEST(unready_instance_uses_up_the_budget_and_is_removed_before_the_newest, "")
{
    start_three("InPlace", "{}");
    annotate("instance/pool-0", UNHEALTHY, "kubelet is down");
    assert_counts("3 3 2 3 0");
    annotate("instance/pool-0", PAUSED_ANNOTATION, "true");
    set_memory("176Mi");
    assert_none_is_disturbed();
    g_assert_cmpstr(entry_field("pool-2", "state"), ==, "TooFewReady");

    set_memory("256Mi");
    patch_spec(POOL, "{'repair':{'enabled':false}}");
    annotate("instance/pool-0", PAUSED_ANNOTATION, NULL);
    annotate("instance/pool-1", REMOVAL, "First");
    scale(2);
    pass_time(SHUTDOWN_S);
    assert_instances("pool-0 pool-2");
    scale(1);
    wait_until_complete();
    assert_instances("pool-2");
    assert_starts("pool-2", 1);
}

AGENT_TEST(rollout_without_spare_memory_halts_until_max_unavailable_is_set, allocatable_memory(500))
{
    create_pool(1, "Recreate", "{}");
    record_history();
    set_memory("160Mi");
    pass_time(120);
    assert_pool("Halted", "NoRoomToExpand", "memory");
    test_assert_contains(field(POOL, "status.summary.tip"), "maxUnavailable");
    assert_outages("");

    patch_spec(POOL, "{'rollout':{'maxUnavailable':1}}");
    wait_until_complete();
    assert_instances("pool-1");
    assert_outages("pool-0");
    g_assert_cmpint(fake_domain("pool-1")->memory_kib, ==, 160 << 10);
}
