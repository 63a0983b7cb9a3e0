/* The host checks for kernel and firmware features. */
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/inspect/checks.h"
#include "vm/accelerator.h"

#define CGROUPS "/sys/fs/cgroup"
#define EMULATION_NOTE ", so guests are emulated (TCG) and many times slower"

static gboolean file_matches(const char *dir, const char *name, const char *pattern)
{
    g_autofree char *text = file_read_in(dir, name);
    return text && g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static gboolean is_amd(void)
{
    return file_matches("/proc", "cpuinfo", "^vendor_id\\s*: (AuthenticAMD|HygonGenuine)");
}

/* Returns advice to remove the kernel argument that matches, or NULL if none does. */
static char *advise_removal(const char *pattern)
{
    g_autofree char *line = file_read_in("/proc", "cmdline");
    g_auto(GStrv) arguments = g_strsplit(line ? line : "", " ", -1);
    for (char **argument = arguments; *argument; argument++)
        if (g_regex_match_simple(pattern, *argument, G_REGEX_RAW, 0))
            return g_strdup_printf("Boot without the kernel argument %s", *argument);
    return NULL;
}

/* Creates a test VM, and returns 0 or an errno. Opening /dev/kvm is not enough: that may succeed
 * while another hypervisor owns the CPU. */
static int try_kvm(void)
{
    g_auto(Descriptor) kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    g_auto(Descriptor) machine = kvm < 0 ? -1 : TEMP_FAILURE_RETRY(ioctl(kvm, KVM_CREATE_VM, 0));
    return machine < 0 ? errno : 0;
}

HostCheck *check_kvm(const Snapshot *snapshot)
{
    if (snapshot->config->accelerator == ACCELERATOR_TCG)
        return check_result(CHECK_RESULT_WARNING, "Set [libvirt] accelerator=auto",
                            "the configuration turns it off" EMULATION_NOTE);
    const char *outcome =
        snapshot->config->accelerator == ACCELERATOR_KVM ? ", so no guest starts" : EMULATION_NOTE;
    g_autofree char *cpuinfo = file_read_in("/proc", "cpuinfo");
    gboolean is_guest = file_matches("/proc", "cpuinfo", "^flags.* hypervisor\\b");
    if (!cpuinfo || !accelerator_cpu_can_virtualize(cpuinfo)) {
        g_autofree char *fix =
            is_guest
                ? g_strdup_printf("On the host of this VM: modprobe %s nested=1",
                                  is_amd() ? "kvm_amd" : "kvm_intel")
                : g_strdup_printf("Turn on %s in the host's firmware, then: modprobe %s",
                                  is_amd() ? "SVM" : "VT-x", is_amd() ? "kvm_amd" : "kvm_intel");
        return check_result(CHECK_RESULT_FAILED, fix, "the CPU has neither vmx nor svm%s", outcome);
    }
    int cause = try_kvm();
    if (cause == ENOENT || cause == ENODEV)
        return check_result(CHECK_RESULT_FAILED,
                            is_amd() ? "modprobe kvm_amd; systemctl restart dvpnode"
                                     : "modprobe kvm_intel; systemctl restart dvpnode",
                            "there is no /dev/kvm%s", outcome);
    /* Only QEMU's user needs access to the device, and the check of libvirt below covers that. */
    if (cause && cause != EACCES)
        return check_result(CHECK_RESULT_FAILED,
                            "Stop any other hypervisor; for the cause: dmesg | grep -i kvm",
                            "/dev/kvm cannot create a VM: %s", g_strerror(cause));
    if (snapshot->libvirt && snapshot->libvirt->has_q35 && !snapshot->libvirt->has_kvm)
        return check_result(CHECK_RESULT_FAILED,
                            "chgrp kvm /dev/kvm; chmod 660 /dev/kvm; systemctl restart libvirtd",
                            "libvirt's QEMU cannot use /dev/kvm");
    return check_result(CHECK_RESULT_OK, NULL, "works%s",
                        is_guest ? ", nested in another hypervisor" : "");
}

static gboolean has_iommu(const Snapshot *snapshot)
{
    const GPtrArray *functions = snapshot->scan->inventory->functions;
    for (guint i = 0; i < functions->len; i++)
        if (((const PciFunction *)functions->pdata[i])->iommu_group != PCI_UNKNOWN)
            return TRUE;
    return FALSE;
}

/* Reports a missing passthrough feature, which is a failure only if there is a GPU to assign. */
static HostCheck *missing_for_passthrough(const Snapshot *snapshot, const char *fix,
                                          const char *problem)
{
    const GPtrArray *gpus = snapshot->scan->inventory->gpus;
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        if (!gpu->boot_display && !gpu_is_reserved(gpu, snapshot->gpu_uses))
            return check_result(CHECK_RESULT_FAILED, fix, "%s, so no GPU can be assigned", problem);
    }
    return check_result(CHECK_RESULT_SKIPPED, fix, "%s, and no GPU needs it", problem);
}

HostCheck *check_iommu(const Snapshot *snapshot)
{
    if (has_iommu(snapshot))
        return check_result(CHECK_RESULT_OK, NULL, "on");
    g_autofree char *removal = advise_removal("^(intel_|amd_)?iommu=off");
    const char *fix =
        removal    ? removal
        : is_amd() ? "Turn on AMD-Vi (IOMMU) in the host's firmware, and boot with iommu=pt"
        : g_file_test("/sys/firmware/acpi/tables/DMAR", G_FILE_TEST_EXISTS)
            ? "Boot with the kernel arguments intel_iommu=on iommu=pt"
            : "Turn on VT-d in the host's firmware, and boot with intel_iommu=on iommu=pt";
    return missing_for_passthrough(snapshot, fix, "off");
}

HostCheck *check_interrupt_remapping(const Snapshot *snapshot)
{
    /* The kernel prefixes "IR-" to the name of each interrupt controller that remaps. */
    if (file_matches("/proc", "interrupts", " IR-(IO-APIC|PCI-MSI)"))
        return check_result(CHECK_RESULT_OK, NULL, "on");
    if (!has_iommu(snapshot))
        return check_result(CHECK_RESULT_SKIPPED, NULL, "off, like the IOMMU");
    g_autofree char *removal = advise_removal("^(intremap=off|nointremap)");
    const char *fix = removal ? removal
                              : "Turn on interrupt remapping and x2APIC in the host's firmware, "
                                "and boot with intremap=on";
    if (file_matches("/sys/module/vfio_iommu_type1/parameters", "allow_unsafe_interrupts", "Y"))
        return check_result(
            CHECK_RESULT_WARNING, fix,
            "off, and allow_unsafe_interrupts lets a guest with a GPU attack the host");
    return missing_for_passthrough(snapshot, fix, "off");
}

HostCheck *check_vfio(const Snapshot *snapshot)
{
    if (g_file_test("/sys/bus/pci/drivers/" VFIO_DRIVER, G_FILE_TEST_IS_DIR))
        return check_result(CHECK_RESULT_OK, NULL, VFIO_DRIVER " is loaded");
    struct utsname kernel;
    uname(&kernel);
    g_autofree char *modules = g_build_filename("/lib/modules", kernel.release, NULL);
    if (file_matches(modules, "modules.dep", "/" VFIO_DRIVER "\\.ko[.a-z]*:"))
        return check_result(CHECK_RESULT_OK, NULL, VFIO_DRIVER " is loaded when it is needed");
    return missing_for_passthrough(
        snapshot, "apt install linux-image-amd64, boot that, then: modprobe " VFIO_DRIVER,
        "the kernel lacks " VFIO_DRIVER);
}

static gboolean has_controller(const char *name, const char *v1_file)
{
    g_autofree char *word = g_strdup_printf("\\b%s\\b", name);
    g_autofree char *path = g_build_filename(CGROUPS, name, v1_file, NULL);
    return file_matches(CGROUPS, "cgroup.controllers", word) ||
           g_file_test(path, G_FILE_TEST_EXISTS);
}

HostCheck *check_cgroups(const Snapshot *snapshot)
{
    g_autofree char *removal = advise_removal("^cgroup_disable=.*cpu");
    const char *fix =
        removal ? removal : "Boot with the kernel argument systemd.unified_cgroup_hierarchy=1";
    if (!has_controller("cpu", "cpu.shares"))
        return check_result(CHECK_RESULT_FAILED, fix,
                            "no cpu controller, which coreFraction needs");
    if (!has_controller("cpuset", "cpuset.cpus"))
        return check_result(snapshot->config->host.shared_cpus ? CHECK_RESULT_FAILED
                                                               : CHECK_RESULT_WARNING,
                            fix, "no cpuset controller, which dedicated cores and NUMA cells need");
    return check_result(CHECK_RESULT_OK, NULL, "v%d, with cpu and cpuset",
                        g_file_test(CGROUPS "/cgroup.controllers", G_FILE_TEST_EXISTS) ? 2 : 1);
}
