/* What an edit of its class does to an instance that is in no group. */
#include "tests/unit/harness/objects.h"

#define assert_update_reason(label, reason)                                                        \
    g_assert_cmpstr(condition_field(label, "UpToDate", "reason"), ==, reason)
#define assert_update_message(label, part)                                                         \
    test_assert_contains(condition_field(label, "UpToDate", "message"), part)

static void launch(const char *name, const char *update_policy)
{
    if (!get("class/small"))
        create_class("small", "{}");
    create_instance(name, "small", text("{'updatePolicy':'%s'}", update_policy));
    wait_for_state(text("instance/%s", name), "Running");
}

AGENT_TEST(objects_may_arrive_in_any_order, "")
{
    create_instance("node", "small", "{}");
    assert_state("instance/node", "ClassNotReady");
    assert_message("instance/node", "does not exist");
    create_class("small", "{'virtualMachine':{'virtualMachineClassName':'late'},"
                          " 'rootDisk':{'image':{'name':'late'}}}");
    assert_state("instance/node", "VirtualMachineClassNotReady");
    create("vmclass/late", "{'spec':{'cpu':{'type':'Host'}}}");
    assert_state("instance/node", "BlockDevicesNotReady");
    assert_message("instance/node", "clustervirtualimage/late does not exist");
    test_assert_contains(field("instance/node", "status.summary.tip"),
                         "Create the ClusterVirtualImage");
    create_image("late");
    assert_running("node");
}

typedef enum {
    UNTOUCHED, /* The guest runs on, and the VM has the change. */
    RESTARTED,
    RECREATED,
    OUTDATED,
} Outcome;

static void assert_outcome(const char *name, const FakeDomain *before, Outcome outcome)
{
    const FakeDomain *domain = fake_domain(name);
    assert_condition(text("instance/%s", name), "UpToDate", outcome == OUTDATED ? "False" : "True");
    assert_condition(text("vm/%s", name), "Ready", "True");
    g_assert_cmpint(g_str_equal(domain->uuid, before->uuid), ==, outcome != RECREATED);
    g_assert_cmpuint(domain->starts, ==,
                     outcome == RECREATED ? 1 : before->starts + (outcome == RESTARTED));
}

AGENT_TEST(each_class_edit_under_each_update_policy, "")
{
    static const char *const policies[] = { "InPlace", "Recreate", "Manual" };
    static const char *const instances[] = { "in-place", "recreate", "manual" };
    static const struct {
        const char *spec;
        Outcome outcomes[G_N_ELEMENTS(policies)];
    } edits[] = {
        { "{'virtualMachine':{'additionalLabels':{'a':'b'}}}", { UNTOUCHED, UNTOUCHED, OUTDATED } },
        { "{'virtualMachine':{'runPolicy':'AlwaysOn'}}", { UNTOUCHED, UNTOUCHED, OUTDATED } },
        { "{'rootDisk':{'size':'65536Ki'}}", { UNTOUCHED, UNTOUCHED, OUTDATED } },
        { "{'virtualMachine':{'cpu':{'cores':2}}}", { UNTOUCHED, RECREATED, OUTDATED } },
        { "{'virtualMachine':{'memory':{'size':'512Mi'}}}", { UNTOUCHED, RECREATED, OUTDATED } },
        { "{'rootDisk':{'size':'96Mi'}}", { UNTOUCHED, RECREATED, OUTDATED } },
        { "{'additionalDisks':[{'size':'1Mi'}]}", { UNTOUCHED, RECREATED, OUTDATED } },
        { "{'additionalDisks':null}", { RESTARTED, RECREATED, OUTDATED } },
        { "{'virtualMachine':{'cpu':{'cores':1}}}", { RESTARTED, RECREATED, OUTDATED } },
        { "{'virtualMachine':{'bootloader':'EFI'}}", { RESTARTED, RECREATED, OUTDATED } },
        { "{'rootDisk':{'image':{'name':'other'}}}", { OUTDATED, RECREATED, OUTDATED } },
    };
    create_image("other");
    for (size_t each = 0; each < G_N_ELEMENTS(policies); each++)
        launch(instances[each], policies[each]);
    const char *kept_disk = disk_path("in-place-boot");

    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_test_message("%s", edits[i].spec);
        FakeDomain before[G_N_ELEMENTS(policies)];
        for (size_t each = 0; each < G_N_ELEMENTS(policies); each++)
            before[each] = *fake_domain(instances[each]);
        patch_spec("class/small", edits[i].spec);
        pass_time(600);
        for (size_t each = 0; each < G_N_ELEMENTS(policies); each++)
            assert_outcome(instances[each], &before[each], edits[i].outcomes[each]);
    }
    g_assert_cmpstr(disk_path("in-place-boot"), ==, kept_disk);
    assert_field("vd/in-place-boot", "status.capacity", "96Mi");
    assert_update_reason("instance/manual", "UpdateIsManual");
    assert_field("vm/manual", "metadata.generation", "1");
}

AGENT_TEST(labels_follow_the_class_and_foreign_labels_are_kept, "")
{
    create_class("small", "{'virtualMachine':{'additionalLabels':{'old':'1'}}}");
    launch("node", "InPlace");
    patch("vm/node", "{'metadata':{'labels':{'theirs':'1'}}}");
    edit_class("small", "{'additionalLabels':{'old':null, 'new':'1'}}");
    assert_field("vm/node", "metadata.labels",
                 "{'dvp.deckhouse.io/hostname':'node','new':'1','theirs':'1'}");
}

static void check_one_is_ready(void)
{
    g_assert_true(g_str_equal(condition_field("vm/one", "Ready", "status"), "True") ||
                  g_str_equal(condition_field("vm/two", "Ready", "status"), "True"));
}

AGENT_TEST(instances_are_updated_one_at_a_time, "")
{
    launch("one", "InPlace");
    launch("two", "InPlace");
    check_always(check_one_is_ready);
    edit_class("small", "{'memory':{'size':'224Mi'}}");
    for (int second = 0; second < 2 * (SHUTDOWN_S + BOOT_S); second++) {
        restart_agent(NULL);
        pass_time(1);
    }
    for (const char *const *name = (const char *[]){ "one", "two", NULL }; *name; name++) {
        assert_state(text("instance/%s", *name), "Running");
        assert_starts(*name, 2);
        g_assert_cmpint(fake_domain(*name)->memory_kib, ==, 224 << 10);
    }
}

AGENT_TEST(change_that_would_lose_data_is_refused_entirely, "")
{
    launch("node", "InPlace");
    create_image("other");
    patch_spec("class/small",
               "{'virtualMachine':{'cpu':{'cores':2}}, 'rootDisk':{'image':{'name':'other'}}}");
    assert_update_message("instance/node", "spec.dataSource: cannot be changed");
    assert_field("vm/node", "spec.cpu.cores", "1");
}

AGENT_TEST(disk_dropped_from_the_class_is_detached_and_kept, "")
{
    create_class("small", "{'additionalDisks':[{'size':'1Mi'}]}");
    launch("node", "InPlace");
    patch_spec("class/small", "{'additionalDisks':null}");
    pass_time(3600);
    assert_running("node");
    g_assert_cmpuint(g_hash_table_size(fake_domain("node")->disks), ==, 1);
    g_assert_true(g_file_test(disk_path("node-additional-disk-0"), G_FILE_TEST_EXISTS));
}

AGENT_TEST(recreate_discards_disks_only_if_the_new_vm_can_be_created, "")
{
    static const struct {
        const char *spec, *cause;
    } edits[] = {
        { "{'rootDisk':{'image':{'name':'absent'}}}", "clustervirtualimage/absent does not exist" },
        { "{'rootDisk':{'image':{'name':'tiny'}, 'size':'1Mi'}}", "its image needs" },
        { "{'rootDisk':{'size':'64Mi'}, 'virtualMachine':{'memory':{'size':'1000Ti'}}}",
          "the host lacks" },
    };
    launch("node", "Recreate");
    const char *old_disk = disk_path("node-boot");
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        patch_spec("class/small", edits[i].spec);
        pass_time(120);
        assert_update_message("instance/node", edits[i].cause);
    }
    edit_class("small", "{'additionalLabels':{'new':'1'}}");
    assert_field("vm/node", "metadata.labels.new", "1");
    g_assert_cmpstr(disk_path("node-boot"), ==, old_disk);
    g_assert_cmpuint(fake_domain("node")->button_presses, ==, 0);

    patch_spec("class/small",
               "{'rootDisk':{'size':'32Mi'}, 'virtualMachine':{'memory':{'size':'256Mi'}}}");
    wait_for("vd/node-boot", "status.capacity", "32Mi");
    assert_running("node");
    g_assert_false(g_file_test(old_disk, G_FILE_TEST_EXISTS));
}

AGENT_TEST(policy_changes_apply_to_an_instance_that_waits_for_its_turn, "")
{
    launch("one", "InPlace");
    launch("two", "InPlace");
    suffer("one", VIRSH_SUSPEND);
    suffer("two", VIRSH_SUSPEND);
    edit_class("small", "{'cpu':{'cores':2}, 'liveMigrationPolicy':'Never'}");
    assert_update_reason("instance/two", "WaitingForTurn");
    assert_field("vm/two", "spec.cpu.cores", "1");
    assert_field("vm/two", "spec.liveMigrationPolicy", "Never");
}

AGENT_TEST(turn_is_held_for_an_annotation_change_and_while_libvirt_is_down, "")
{
    launch("one", "InPlace");
    launch("two", "InPlace");
    edit_class("small", "{'additionalAnnotations':{'dvpnode.io/hugepages':'2Mi'}}");
    assert_state("vm/one", "RestartWaits");
    assert_update_reason("instance/two", "WaitingForTurn");

    edit_class("small", "{'additionalAnnotations':null}");
    assert_condition("instance/one", "Ready", "True");
    fake_libvirt_set_down(TRUE);
    restart_agent(NULL);
    edit_class("small", "{'bootloader':'EFI'}");
    pass_time(3600);
    assert_condition("vm/one", "AwaitingRestartToApplyConfiguration", "True");
    assert_update_reason("instance/two", "WaitingForTurn");
    fake_libvirt_set_down(FALSE);
}
