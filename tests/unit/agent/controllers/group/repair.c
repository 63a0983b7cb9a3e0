/* Repair of unready instances, with the default times. */
#include "tests/unit/agent/controllers/group/pool.h"

enum {
    UNREADY_S = 600,
    DAY_S = 24 * 60 * 60,
};

static gboolean never_boots(const MachinePlan *plan G_GNUC_UNUSED)
{
    return FALSE;
}

AGENT_TEST(recreate_restarts_an_unready_instance_and_replaces_it_after_the_interval, "")
{
    fake_faults.boots = never_boots;
    create_pool(1, "Recreate", "{'repair':{'intervalSeconds':3600}}");
    const char *old_disk = disk_path("pool-0-boot");
    g_assert_cmpint(wait_for_state("vm/pool-0", "Stopping"), ==, UNREADY_S - BOOT_S);
    wait_for_state(POOL, "RepairWaits");
    assert_pool("Degraded", "RepairWaits", "pool-0");
    g_assert_cmpstr(entry_field("pool-0", "step"), ==, "Replace");
    g_assert_cmpstr(entry_field("pool-0", "until"), ==, "2030-01-07T13:10:00Z");
    assert_starts("pool-0", 2);

    fake_faults.boots = NULL;
    wait_until_complete();
    assert_instances("pool-1");
    g_assert_false(g_file_test(old_disk, G_FILE_TEST_EXISTS));
}

AGENT_TEST(repair_waits_while_most_are_unhealthy_and_in_place_restarts_only_once, "")
{
    fake_faults.boots = never_boots;
    create_pool(2, "InPlace", "{}");
    pass_time(DAY_S);
    assert_pool("Degraded", "RepairHeldOff", "");
    assert_starts("pool-0", 1);
    assert_starts("pool-1", 1);

    operate("pool-0", "Stop", TRUE);
    pass_time(DAY_S);
    assert_pool("Degraded", "RepairFailed", "pool-1");
    assert_running("pool-1");
    assert_starts("pool-1", 2);
}

AGENT_TEST(instance_that_a_controller_reports_as_unhealthy_is_restarted, "")
{
    create_pool(1, "InPlace", "{}");
    annotate("instance/pool-0", UNHEALTHY, "kubelet is down");
    assert_pool("Degraded", "InstancesUnready", "kubelet is down");
    g_assert_cmpint(wait_for_state("vm/pool-0", "Stopping"), ==, UNREADY_S);
    wait_for_state(POOL, "RepairFailed");
    assert_starts("pool-0", 2);
    annotate("instance/pool-0", UNHEALTHY, NULL);
    wait_until_complete();
}

static void assert_no_repair(void)
{
    pass_time(3 * UNREADY_S);
    assert_running("pool-0");
    g_assert_cmpuint(fake_domain("pool-0")->button_presses, ==, 0);
}

AGENT_TEST(repair_skips_what_is_paused_and_groups_that_disable_it, "")
{
    static const char *const paused[] = { "instance/pool-0", "vm/pool-0", POOL };
    fake_faults.boots = never_boots;
    create_pool(1, "Recreate", "{'repair':{'enabled':false}}");
    assert_no_repair();
    for (size_t i = 0; i < G_N_ELEMENTS(paused); i++) {
        annotate(paused[i], PAUSED_ANNOTATION, "true");
        patch_spec(POOL, "{'repair':{'enabled':true}}");
        assert_no_repair();
        patch_spec(POOL, "{'repair':{'enabled':false}}");
        annotate(paused[i], PAUSED_ANNOTATION, NULL);
    }

    fake_libvirt_set_down(TRUE);
    pass_time(1);
    patch_spec(POOL, "{'repair':{'enabled':true}}");
    assert_no_repair();
    fake_libvirt_set_down(FALSE);
    wait_for_state("vm/pool-0", "Stopping");
}
