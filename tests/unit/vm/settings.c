/* Tests a VM's settings, and which changes to them need a restart. */
#include "vm/settings.h"

#include "api/patch.h"
#include "api/quantity.h"
#include "tests/unit/test.h"

#define DISKS(list) "{'blockDeviceRefs': [" list "]}"
#define A "{'name': 'a'}"
#define B "{'name': 'b'}"
#define C "{'name': 'c'}"

static const Headroom ample_headroom = { 16, 4 * GIB / KIB, 1, TRUE };

static json_t *settings_with(const char *edit)
{
    g_autoptr(json_t) spec =
        test_json("{'cpu': {'cores': 2}, 'memory': {'size': '1Gi'}, 'bootloader': 'EFI',"
                  " 'gpus': [{'gpuClassName': 'x'}, {'gpuClassName': 'y'}],"
                  " 'blockDeviceRefs': [" A ", " B "]}");
    g_autoptr(json_t) patch = test_json(edit);
    g_autoptr(json_t) vm = json_pack("{s:o}", "spec", patch_merge(spec, patch));
    return settings_of(vm, NULL, 0);
}

static SettingsChange change_after(const char *edit, Headroom headroom)
{
    g_autoptr(json_t) running = settings_with("{}");
    g_autoptr(json_t) desired = settings_with(edit);
    return settings_compare(running, desired, headroom);
}

TEST(each_edit_is_ignored_applied_live_or_needs_a_restart)
{
    static const char *const cases[][2] = {
        { "{'runPolicy': 'Manual', 'priorityClassName': 'p', 'virtualMachineClassName': 'n'}", "" },
        { "{'gpus': [{'gpuClassName': 'y'}, {'gpuClassName': 'x'}]}", "" },
        { "{'cpu': {'coreFraction': '100%'}}", "" },
        { "{'cpu': {'coreFraction': '5%'}}", "live" },
        { "{'cpu': {'coreFraction': 'Auto'}}", "live" },
        { "{'cpu': {'cores': 16}}", "live" },
        { "{'memory': {'size': '1024Mi'}}", "live" },
        { "{'memory': {'size': '1152Mi'}}", "live" },
        { "{'memory': {'size': '4Gi'}}", "live" },
        { DISKS(A "," B "," C), "live" },
        { DISKS(A "," C "," B), "live" },
        { "{'cpu': {'cores': 17}}", "cpu.cores" },
        { "{'cpu': {'cores': 1}}", "cpu.cores" },
        { "{'memory': {'size': '512Mi'}}", "memory.size" },
        { "{'memory': {'size': '1100Mi'}}", "memory.size" },
        { "{'memory': {'size': '5Gi'}}", "memory.size" },
        { DISKS(A), "blockDeviceRefs" },
        { DISKS(B "," A), "blockDeviceRefs" },
        { DISKS(C "," A "," B), "blockDeviceRefs" },
        { DISKS(A "," B ", {'name': 'c', 'bootOrder': 1}"), "blockDeviceRefs" },
        { "{'bootloader': 'BIOS', 'gpus': null}", "bootloader, gpus" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(SettingsChange) change = change_after(cases[i][0], ample_headroom);
        g_autofree char *paths = settings_change_paths(&change);
        g_autofree char *verdict = g_strconcat(change.live ? "live" : "", paths, NULL);
        g_assert_cmpstr(verdict, ==, cases[i][1]);
    }
}

TEST(with_no_headroom_only_the_fraction_is_live)
{
    g_auto(SettingsChange) change =
        change_after("{'cpu': {'cores': 3, 'coreFraction': '50%'}}", (Headroom){ 0 });
    test_assert_json(json_at(change.live, "cpu"), "{'cores': 2, 'coreFraction': '50%'}");
    test_assert_json(
        change.restart,
        "[{'operation': 'replace', 'path': 'cpu.cores', 'currentValue': 2, 'desiredValue': 3}]");
}

TEST(settings_do_not_contain_user_data)
{
    g_autoptr(json_t) settings = settings_with("{'provisioning': {'userData': 'hunter2'}}");
    g_autofree char *text = json_print(settings);
    g_assert_null(strstr(text, "hunter2"));
}

/* Running VMs store their settings in this format. If it changed, an upgrade could restart them. */
TEST(the_stored_format_is_stable)
{
    g_autoptr(json_t) settings = settings_with("{'provisioning': {'type': 'UserData'}}");
    test_assert_json(
        settings, "{'cpu': {'cores': 2, 'coreFraction': '100%'}, 'cpuModel': {'type': 'Host'},"
                  " 'memory': {'size': '1Gi'}, 'bootloader': 'EFI', 'gpus': ['x', 'y'],"
                  " 'blockDeviceRefs': [" A ", " B "], 'provisioning': 'sha256:9a8601caf74b0e38'}");
}
