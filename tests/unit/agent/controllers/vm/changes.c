/* The table of changes in docs/changes.md, and how restarts are approved. */
#include "api/quantity.h"
#include "tests/unit/harness/objects.h"

#define AUTOMATIC "{'disruptions':{'restartApprovalMode':'Automatic'}}"
#define DISK(name) "{'kind':'VirtualDisk', 'name':'" name "'}"

AGENT_TEST(each_change_is_live_or_takes_one_restart, "")
{
    static const struct {
        const char *spec;
        gboolean restarts;
    } changes[] = {
        { "{'liveMigrationPolicy':'Never'}", FALSE },
        { "{'cpu':{'coreFraction':'50%'}}", FALSE },
        { "{'cpu':{'coreFraction':'5%'}}", FALSE },
        { "{'cpu':{'cores':16}}", FALSE },
        { "{'cpu':{'cores':18}}", TRUE },
        { "{'cpu':{'cores':2}}", TRUE },
        { "{'memory':{'size':'384Mi'}}", FALSE },
        { "{'memory':{'size':'1Gi'}}", FALSE },
        { "{'memory':{'size':'1152Mi'}}", TRUE },
        { "{'memory':{'size':'1200Mi'}}", TRUE },
        { "{'memory':{'size':'256Mi'}}", TRUE },
        { "{'blockDeviceRefs':[" DISK("node") ", " DISK("data") "]}", FALSE },
        { "{'blockDeviceRefs':[" DISK("data") ", " DISK("node") "]}", TRUE },
        { "{'blockDeviceRefs':[" DISK("data") "]}", TRUE },
        { "{'bootloader':'EFI'}", TRUE },
    };
    create("vd/data", "{'spec':{'persistentVolumeClaim':{'size':'1Mi'}}}");
    create_vm("node", AUTOMATIC);
    unsigned starts = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_test_message("%s", changes[i].spec);
        patch_spec("vm/node", changes[i].spec);
        pass_time(60);
        starts += changes[i].restarts;
        assert_starts("node", starts);
        assert_state("vm/node", "Running");
        assert_condition("vm/node", "ConfigurationApplied", "True");

        const FakeDomain *domain = fake_domain("node");
        const json_t *spec = json_at(get("vm/node"), "spec");
        g_assert_cmpint(domain->vcpus, ==, json_integer_at(spec, "cpu.cores"));
        g_autofree char *memory = quantity_format(domain->memory_kib << 10);
        g_assert_cmpstr(memory, ==, json_text_at(spec, "memory.size"));
        g_assert_cmpuint(g_hash_table_size(domain->disks), ==,
                         json_array_size(json_at(spec, "blockDeviceRefs")));
    }
}

AGENT_TEST(manual_approval_lists_pending_changes_and_applies_the_live_ones, "")
{
    create_vm("node", "{'cpu':{'cores':2}}");
    patch_spec("vm/node", "{'cpu':{'cores':1, 'coreFraction':'25%'}}");
    pass_time(3600);
    assert_condition("vm/node", "AwaitingRestartToApplyConfiguration", "True");
    assert_field("vm/node", "status.restartAwaitingChanges",
                 "[{'currentValue':2,'desiredValue':1,'operation':'replace','path':'cpu.cores'}]");
    g_assert_cmpuint(fake_domain("node")->cpu_shares, ==, 20);

    patch_spec("vm/node", "{'cpu':{'cores':2}}");
    assert_condition("vm/node", "ConfigurationApplied", "True");
    assert_field("vm/node", "status.restartAwaitingChanges", "");
    assert_starts("node", 1);

    patch_spec("vm/node", "{'cpu':{'cores':1}}");
    operate("node", "Restart", TRUE);
    g_assert_cmpuint(fake_domain("node")->vcpus, ==, 1);
}

AGENT_TEST(automatic_approval_also_restarts_under_the_manual_run_policy, "")
{
    create_vm("node", "{'cpu':{'cores':2}}");
    patch_spec("vm/node", AUTOMATIC);
    patch_spec("vm/node", "{'cpu':{'cores':1}, 'runPolicy':'Manual'}");
    pass_time(3600);
    assert_running("node");
    g_assert_cmpuint(fake_domain("node")->vcpus, ==, 1);
}

AGENT_TEST(failed_live_change_is_made_by_a_restart, "")
{
    fake_faults.resize_error = "the guest has not brought the new memory online";
    create_vm("node", AUTOMATIC);
    patch_spec("vm/node", "{'memory':{'size':'512Mi'}}");
    wait_for("vm/node", "status.lastStop.message", "it restarts to change memory.size");
    test_assert_contains(event_message("vm/node", "LiveChangeFailed"), fake_faults.resize_error);
    g_assert_cmpint(fake_domain("node")->memory_kib, ==, 512 << 10);
}

AGENT_TEST(edit_of_the_definition_is_reported_until_the_next_start, "")
{
    create_vm("node", AUTOMATIC);
    suffer("node", VIRSH_EDIT);
    pass_time(3600);
    assert_condition("vm/node", "DomainInSync", "False");
    g_assert_nonnull(event_message("vm/node", "DomainEdited"));
    assert_starts("node", 1);
    operate("node", "Restart", TRUE);
    assert_condition("vm/node", "DomainInSync", "True");
}
