/* Tests a VM's settings, and which changes to them need a restart. */
#include "vm/settings.h"

#include "api/patch.h"
#include "api/quantity.h"
#include "tests/unit/test.h"

#define DISKS(list) "{'blockDeviceRefs': [" list "]}"
#define A "{'name': 'a'}"
#define B "{'name': 'b'}"
#define C "{'name': 'c'}"

static const Headroom ample_headroom = {
    .cores = 16, .memory_kib = 4 * GIB / KIB, .memory_slots = 1, .disks = TRUE
};

static Settings *settings_with(const char *edit)
{
    g_autoptr(json_t) spec =
        test_json("{'cpu': {'cores': 2}, 'memory': {'size': '1Gi'}, 'bootloader': 'EFI',"
                  " 'gpus': [{'gpuClassName': 'x'}, {'gpuClassName': 'y'}],"
                  " 'blockDeviceRefs': [" A ", " B "]}");
    g_autoptr(json_t) patch = test_json(edit);
    g_autoptr(json_t) json =
        json_pack("{s:s, s:o}", "kind", "VirtualMachine", "spec", patch_merge(spec, patch));
    g_autoptr(Vm) vm = as_vm(object_from_json(json));
    return settings_of(vm, NULL, 0);
}

static SettingsChange change_after(const char *edit, const Headroom *headroom)
{
    g_autoptr(Settings) running = settings_with("{}");
    g_autoptr(Settings) desired = settings_with(edit);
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
        g_auto(SettingsChange) change = change_after(cases[i][0], &ample_headroom);
        g_autofree char *paths = settings_change_paths(&change);
        g_autofree char *verdict = g_strconcat(change.live ? "live" : "", paths, NULL);
        g_assert_cmpstr(verdict, ==, cases[i][1]);
    }
}

TEST(with_no_headroom_only_the_fraction_is_live)
{
    g_auto(SettingsChange) change =
        change_after("{'cpu': {'cores': 3, 'coreFraction': '50%'}}", NULL);
    g_autoptr(json_t) cpu = typed_to_json(&change.live->cpu);
    g_autoptr(json_t) restart = typed_to_json(change.restart);
    test_assert_json(cpu, "{'cores': 2, 'coreFraction': '50%'}");
    test_assert_json(
        restart,
        "[{'operation': 'replace', 'path': 'cpu.cores', 'currentValue': 2, 'desiredValue': 3}]");
}

TEST(settings_do_not_contain_user_data)
{
    g_autoptr(Settings) settings = settings_with("{'provisioning': {'userData': 'hunter2'}}");
    g_autoptr(json_t) json = typed_to_json(settings);
    g_autofree char *text = json_print(json);
    g_assert_null(strstr(text, "hunter2"));
}

/* Running VMs store their settings in this format. If it changed, an upgrade could restart them. */
TEST(the_stored_format_is_stable)
{
    g_autoptr(Settings) settings = settings_with("{'provisioning': {'type': 'UserData'}}");
    g_autoptr(json_t) json = typed_to_json(settings);
    test_assert_json(
        json, "{'cpu': {'cores': 2, 'coreFraction': '100%'}, 'cpuModel': {'type': 'Host'},"
              " 'memory': {'size': '1Gi'}, 'bootloader': 'EFI', 'gpus': ['x', 'y'],"
              " 'blockDeviceRefs': [" A ", " B "], 'provisioning': 'sha256:9a8601caf74b0e38'}");
}

/* Running domains have this digest in their metadata. */
TEST(the_digest_is_stable)
{
    g_autoptr(Vm) vm = as_vm(test_object(
        "{'kind': 'VirtualMachine', 'metadata': {'annotations': {'dvpnode.io/hugepages': '2Mi',"
        " 'dvpnode.io/dedicated-cores': 'False', 'other': 'x'}}, 'spec': {'bootloader': 'EFI',"
        " 'cpu': {'cores': 4, 'coreFraction': '50%'}, 'memory': {'size': '2Gi'}, 'gpus': [],"
        " 'blockDeviceRefs': [{'kind': 'VirtualDisk', 'name': 'w-boot', 'bootOrder': 1}],"
        " 'provisioning': {'type': 'UserDataRef',"
        " 'userDataRef': {'kind': 'Secret', 'name': 'cloud-init-w'}}}}"));
    g_autoptr(VmClass) vm_class = as_vm_class(
        test_object("{'kind': 'VirtualMachineClass',"
                    " 'spec': {'cpu': {'type': 'Features', 'features': ['sse2', 'avx']}}}"));
    g_autoptr(Settings) settings = settings_of(vm, vm_class, 0);
    g_autofree char *digest = settings_digest(settings);
    g_assert_cmpstr(digest, ==, "9a1db92a368847c4345f2dde0df7535ece3f84672979e7ce6157a50f5a7bbf48");
}

TEST(an_empty_list_of_discovered_features_is_kept)
{
    g_autoptr(Vm) vm = as_vm(test_object("{'kind': 'VirtualMachine'}"));
    g_autoptr(VmClass) vm_class = as_vm_class(
        test_object("{'kind': 'VirtualMachineClass', 'spec': {'cpu': {'type': 'Discovery'}},"
                    " 'status': {'cpuFeatures': {'enabled': []}}}"));
    g_autoptr(Settings) settings = settings_of(vm, vm_class, 0);
    g_autoptr(json_t) model = typed_to_json(&settings->cpu_model);
    test_assert_json(model, "{'type': 'Discovery', 'features': []}");
}
