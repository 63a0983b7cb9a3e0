/* A guest that never boots looks like any other to libvirt. UEFI tells of it on the serial port.
 * SeaBIOS writes only to the screen, so there the disks are asked. */
#include "cli/inspect/boot.h"

#include "agent/controllers/storage/volume.h"
#include "base/text.h"
#include "cli/inspect/logs.h"
#include "disks/bootable.h"
#include "vm/libvirt/handle.h"

/* OVMF sets the terminal's mode at each boot. */
#define FIRMWARE_START "\033[=3h"

enum {
    /* A guest that has written more than this after a sign has got past it. */
    MAX_LINES_AFTER_SIGN = 40,
};

/* The first that matches a line counts. */
static const struct {
    const char *pattern;
    BootSymptom sign;
} signs[] = {
    /* The firmware's own shell is its last resort, and is not signed. */
    { "^BdsDxe: .*\"EFI Internal Shell\"|^UEFI Interactive Shell", SYMPTOM_NO_DEVICE },
    { "^BdsDxe: No bootable option", SYMPTOM_NO_DEVICE },
    { "^BdsDxe: failed to .*: (Access Denied|Security Violation)", SYMPTOM_REFUSED },
    { "Verification failed: \\(0x1A\\)|^error: .*bad shim signature", SYMPTOM_REFUSED },
    { "^grub( rescue)?> ?$|^Boot failed: please change disks", SYMPTOM_LOADER_STUCK },
    { "^(\\[[ 0-9.]+\\] )?Kernel panic - not syncing", SYMPTOM_PANIC },
    { "^BdsDxe: starting |^SYSLINUX |Linux version ", SYMPTOM_NONE },
};

BootSymptom boot_read_symptom(const GString *log)
{
    const char *start = log->str, *end = log->str + log->len;
    for (const char *next;
         (next = memmem(start, (size_t)(end - start), FIRMWARE_START, strlen(FIRMWARE_START)));)
        start = next + strlen(FIRMWARE_START);
    g_autofree char *text = logs_sanitize(start, (size_t)(end - start));
    g_autoptr(json_t) lines = logs_last_lines(text, MAX_LINES_AFTER_SIGN);

    BootSymptom seen = SYMPTOM_NONE;
    size_t i;
    json_t *line;
    json_array_foreach (lines, i, line) {
        size_t row = 0;
        while (row < G_N_ELEMENTS(signs) &&
               !text_matches(json_string_value(line), signs[row].pattern))
            row++;
        /* After a refusal the firmware finds nothing else, which is no news. */
        if (row < G_N_ELEMENTS(signs) &&
            !(seen == SYMPTOM_REFUSED && signs[row].sign == SYMPTOM_NO_DEVICE))
            seen = signs[row].sign;
    }
    return seen;
}

/* FALSE if one of them cannot be read. */
static gboolean read_disks(const Snapshot *snapshot, const json_t *vm, unsigned *boots_with)
{
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(vm, "status.blockDeviceRefs"), i, claim) {
        json_t *volume = inspect_snapshot_find(snapshot, object_kind(claim)->id,
                                               object_namespace(vm), json_text_at(claim, "name"));
        if (!volume)
            return FALSE;
        g_auto(Disk) file = volume_file(snapshot->config, volume, json_at(volume, "status"));
        unsigned its_own = 0;
        if (!file.path || !bootable_read(&file, &its_own, NULL))
            return FALSE;
        *boots_with |= its_own;
    }
    return TRUE;
}

static json_t *finding(const char *state, const char *message, const char *tip)
{
    return json_pack("{s:s, s:s, s:s}", "state", state, "message", message, "tip", tip);
}

static json_t *find_no_device(void)
{
    return finding("NoBootDevice", "the domain runs, but its firmware finds nothing to boot",
                   "Make its first disk from a bootable image.");
}

static json_t *diagnose_bios(const Snapshot *snapshot, const json_t *vm)
{
    unsigned boots_with = 0;
    if (!read_disks(snapshot, vm, &boots_with) || boots_with & BOOTS_WITH_BIOS)
        return NULL;
    if (!boots_with)
        return find_no_device();
    return finding("WrongFirmware", "the domain runs with BIOS, but its image boots only with EFI",
                   "Set bootloader: EFI.");
}

static json_t *diagnose_efi(const Snapshot *snapshot, const json_t *vm)
{
    unsigned boots_with = 0;
    if (!read_disks(snapshot, vm, &boots_with) || boots_with != BOOTS_WITH_BIOS)
        return find_no_device();
    return finding("WrongFirmware", "the domain runs with EFI, but its image boots only with BIOS",
                   "Set bootloader: BIOS.");
}

json_t *boot_diagnose(const Snapshot *snapshot, const json_t *vm)
{
    const DomainView *domain = inspect_snapshot_domain(snapshot, vm);
    if (domain ? !g_str_equal(domain->state, "Running") ||
                     handle_has_guest_agent(&(DomainHandle){ .xml = domain->xml })
               : !json_at(vm, "status.run"))
        return NULL;

    const char *bootloader = json_text_at(vm, "status.firmware.bootloader");
    gboolean is_bios = g_strcmp0(bootloader, "BIOS") == 0;
    gboolean has_spoken = logs_serial_is_of_this_run(snapshot, vm);
    g_autoptr(GString) log = has_spoken ? logs_read_serial(snapshot, vm, NULL) : NULL;
    BootSymptom sign = log ? boot_read_symptom(log) : SYMPTOM_NONE;
    if (sign == SYMPTOM_REFUSED && g_strcmp0(bootloader, "EFIWithSecureBoot") == 0)
        return finding("SecureBootRefused",
                       "the domain runs, but Secure Boot has refused the image's boot loader or "
                       "kernel, for want of a signature that it trusts",
                       "Use a signed image, or set bootloader: EFI.");
    if (sign == SYMPTOM_NO_DEVICE && !is_bios)
        return diagnose_efi(snapshot, vm);
    if (sign == SYMPTOM_LOADER_STUCK)
        return finding("BootLoaderStuck", "the domain runs, but its boot loader found no system",
                       "Mend it with dvpnode console, or use another image.");
    if (sign == SYMPTOM_PANIC)
        return finding("KernelPanic", "the domain runs, but the guest's kernel has panicked",
                       "The serial log tells why. Too little memory is one cause.");
    return is_bios && !condition_is_true(json_at(vm, "status"), "Ready")
               ? diagnose_bios(snapshot, vm)
               : NULL;
}
