#include "cli/inspect/boot.h"

#include "agent/controllers/storage/volume.h"
#include "base/text.h"
#include "cli/inspect/logs.h"
#include "disks/bootable.h"
#include "vm/libvirt/handle.h"

/* OVMF sets the terminal's mode at each boot. */
#define FIRMWARE_START "\033[=3h"

enum {
    /* A guest that has written more lines than this since a symptom has got past the problem. */
    MAX_LINES_AFTER_SYMPTOM = 40,
};

/* The first pattern that matches a line wins. */
static const struct {
    const char *pattern;
    BootSymptom symptom;
} symptoms[] = {
    /* The EFI shell is the last boot option. It is unsigned, so Secure Boot rejects it too. */
    { "^BdsDxe: .*\"EFI Internal Shell\"|^UEFI Interactive Shell", SYMPTOM_NO_DEVICE },
    { "^BdsDxe: No bootable option", SYMPTOM_NO_DEVICE },
    { "^BdsDxe: failed to .*: (Access Denied|Security Violation)", SYMPTOM_SIGNATURE_REJECTED },
    { "Verification failed: \\(0x1A\\)|^error: .*bad shim signature", SYMPTOM_SIGNATURE_REJECTED },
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
    g_autoptr(json_t) lines = logs_last_lines(text, MAX_LINES_AFTER_SYMPTOM);

    BootSymptom seen = SYMPTOM_NONE;
    size_t i;
    json_t *line;
    json_array_foreach (lines, i, line) {
        size_t row = 0;
        while (row < G_N_ELEMENTS(symptoms) &&
               !text_matches(json_string_value(line), symptoms[row].pattern))
            row++;
        /* The firmware reports no boot device after a rejected signature. Keep the cause. */
        if (row < G_N_ELEMENTS(symptoms) &&
            !(seen == SYMPTOM_SIGNATURE_REJECTED && symptoms[row].symptom == SYMPTOM_NO_DEVICE))
            seen = symptoms[row].symptom;
    }
    return seen;
}

/* Adds the firmware types that can boot the VM's disks. Returns FALSE if a disk is unreadable. */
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
        unsigned disk_boots_with = 0;
        if (!file.path || !bootable_read(&file, &disk_boots_with, NULL))
            return FALSE;
        *boots_with |= disk_boots_with;
    }
    return TRUE;
}

static json_t *diagnosis_new(const char *state, const char *message, const char *tip)
{
    return json_pack("{s:s, s:s, s:s}", "state", state, "message", message, "tip", tip);
}

static json_t *diagnosis_no_device(void)
{
    return diagnosis_new("NoBootDevice", "the domain runs, but its firmware finds nothing to boot",
                         "Create its first disk from a bootable image.");
}

static json_t *diagnose_bios(const Snapshot *snapshot, const json_t *vm)
{
    unsigned boots_with = 0;
    if (!read_disks(snapshot, vm, &boots_with) || boots_with & BOOTS_WITH_BIOS)
        return NULL;
    if (!boots_with)
        return diagnosis_no_device();
    return diagnosis_new("WrongFirmware",
                         "the domain runs with BIOS, but its image boots only with EFI",
                         "Set bootloader: EFI.");
}

static json_t *diagnose_efi(const Snapshot *snapshot, const json_t *vm)
{
    unsigned boots_with = 0;
    if (!read_disks(snapshot, vm, &boots_with) || boots_with != BOOTS_WITH_BIOS)
        return diagnosis_no_device();
    return diagnosis_new("WrongFirmware",
                         "the domain runs with EFI, but its image boots only with BIOS",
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
    gboolean has_serial_output = logs_serial_is_of_this_run(snapshot, vm);
    g_autoptr(GString) log = has_serial_output ? logs_read_serial(snapshot, vm, NULL) : NULL;
    BootSymptom symptom = log ? boot_read_symptom(log) : SYMPTOM_NONE;
    if (symptom == SYMPTOM_SIGNATURE_REJECTED && g_strcmp0(bootloader, "EFIWithSecureBoot") == 0)
        return diagnosis_new(
            "SecureBootRefused",
            "the domain runs, but Secure Boot has refused the image's boot loader or "
            "kernel, which has no trusted signature",
            "Use a signed image, or set bootloader: EFI.");
    if (symptom == SYMPTOM_NO_DEVICE && !is_bios)
        return diagnose_efi(snapshot, vm);
    if (symptom == SYMPTOM_LOADER_STUCK)
        return diagnosis_new("BootLoaderStuck",
                             "the domain runs, but its boot loader found no system",
                             "Repair it with dvpnode console, or use another image.");
    if (symptom == SYMPTOM_PANIC)
        return diagnosis_new("KernelPanic", "the domain runs, but the guest's kernel has panicked",
                             "The serial log shows why. One possible cause is too little memory.");
    return is_bios && !condition_is_true(json_at(vm, "status"), "Ready")
               ? diagnose_bios(snapshot, vm)
               : NULL;
}
