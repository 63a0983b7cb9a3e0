/* Tests the detection of boot failures in a serial log. */
#include "cli/inspect/boot.h"
#include "tests/unit/test.h"

#define START "\033[2J\033[01;01H\033[=3h\033[2J\033[01;01H"
#define DENIED "BdsDxe: failed to load Boot0001 \"UEFI QEMU\" from Pci(0x2): Access Denied\r\n"
#define STARTED "BdsDxe: starting Boot0001 \"UEFI QEMU\" from Pci(0x2)\r\n"
#define NO_SHELL "BdsDxe: failed to start Boot0002 \"EFI Internal Shell\": Security Violation\r\n"
#define PANIC "[    1.204] Kernel panic - not syncing: VFS: Unable to mount root fs\r\n"

static BootSymptom symptom_of(const char *text)
{
    g_autoptr(GString) log = g_string_new(text);
    return boot_read_symptom(log);
}

TEST(rejected_efi_shell_is_not_a_rejected_image)
{
    g_assert_cmpint(symptom_of(START DENIED NO_SHELL), ==, SYMPTOM_SIGNATURE_REJECTED);
    g_assert_cmpint(symptom_of(START NO_SHELL), ==, SYMPTOM_NO_DEVICE);
}

TEST(only_the_last_boot_counts)
{
    g_assert_cmpint(symptom_of(START DENIED START), ==, SYMPTOM_NONE);
    g_assert_cmpint(symptom_of(START DENIED STARTED), ==, SYMPTOM_NONE);
    g_assert_cmpint(symptom_of(PANIC "[    0.000] Linux version 6.1\r\n"), ==, SYMPTOM_NONE);
    g_assert_cmpint(symptom_of("login: Access Denied\r\n"), ==, SYMPTOM_NONE);
}

TEST(boot_loader_and_kernel_failures_are_detected)
{
    g_assert_cmpint(symptom_of(STARTED "error: bad shim signature.\r\n"), ==,
                    SYMPTOM_SIGNATURE_REJECTED);
    g_assert_cmpint(symptom_of(STARTED "grub rescue> "), ==, SYMPTOM_LOADER_STUCK);
    g_assert_cmpint(symptom_of(STARTED PANIC), ==, SYMPTOM_PANIC);
}
