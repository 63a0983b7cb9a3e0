/* Tests the detection of hardware virtualization. */
#include "vm/accelerator.h"
#include "tests/unit/test.h"

TEST(kvm_needs_a_cpu_flag)
{
    g_assert_true(accelerator_cpu_can_virtualize("processor\t: 0\nflags\t\t: fpu vmx sse\n"));
    g_assert_true(accelerator_cpu_can_virtualize("flags\t\t: fpu svm\n"));
    g_assert_false(accelerator_cpu_can_virtualize("flags\t\t: fpu svm_lock hypervisor\n"));
}
