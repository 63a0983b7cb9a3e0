#include "vm/accelerator.h"

#include "base/text.h"

gboolean accelerator_cpu_can_virtualize(const char *cpuinfo)
{
    return text_matches(cpuinfo, "(?m)^flags\\s*:.* (vmx|svm)\\s");
}

const char *accelerator_kvm_blocker(void)
{
    /* /dev/kvm can exist on a host where no guest can boot, so the CPU flags are checked too. */
    g_autofree char *cpuinfo = NULL;
    if (!g_file_get_contents("/proc/cpuinfo", &cpuinfo, NULL, NULL) ||
        !accelerator_cpu_can_virtualize(cpuinfo))
        return "the CPU shows neither vmx nor svm; turn on virtualization in the host's firmware";
    if (!g_file_test("/dev/kvm", G_FILE_TEST_EXISTS))
        return "there is no /dev/kvm; load the module kvm_intel or kvm_amd";
    return NULL;
}
