#include "cli/inspect/boot.h"

#include "agent/controllers/storage/volume.h"
#include "api/status.h"
#include "base/text.h"
#include "cli/inspect/logs.h"
#include "cli/inspect/verdict.h"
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
    g_autoptr(TextList) lines = logs_last_lines(text, MAX_LINES_AFTER_SYMPTOM);

    BootSymptom seen = SYMPTOM_NONE;
    list_foreach (line, lines) {
        size_t row = 0;
        while (row < G_N_ELEMENTS(symptoms) && !text_matches(*line, symptoms[row].pattern))
            row++;
        /* The firmware reports no boot device after a rejected signature. Keep the cause. */
        if (row < G_N_ELEMENTS(symptoms) &&
            !(seen == SYMPTOM_SIGNATURE_REJECTED && symptoms[row].symptom == SYMPTOM_NO_DEVICE))
            seen = symptoms[row].symptom;
    }
    return seen;
}

/* Adds the firmware types that can boot the VM's disks. Returns FALSE if a disk is unreadable. */
static gboolean read_disks(const Snapshot *snapshot, const Vm *vm, unsigned *boots_with)
{
    list_foreach (claim, &vm->status.block_device_refs) {
        const Volume *volume = as_volume(
            inspect_snapshot_find(snapshot, claim->kind, object_namespace(vm), claim->name));
        if (!volume)
            return FALSE;
        g_auto(Disk) file = volume_file(snapshot->config, volume);
        unsigned disk_boots_with = 0;
        if (!file.path || !bootable_read(&file, &disk_boots_with, NULL))
            return FALSE;
        *boots_with |= disk_boots_with;
    }
    return TRUE;
}

static Verdict *diagnosis_no_device(void)
{
    return verdict_new(HEALTH_BAD, "NoBootDevice",
                       "the domain runs, but its firmware finds nothing to boot",
                       "Create its first disk from a bootable image.");
}

static Verdict *diagnose_bios(const Snapshot *snapshot, const Vm *vm)
{
    unsigned boots_with = 0;
    if (!read_disks(snapshot, vm, &boots_with) || boots_with & BOOTS_WITH_BIOS)
        return NULL;
    if (!boots_with)
        return diagnosis_no_device();
    return verdict_new(HEALTH_BAD, "WrongFirmware",
                       "the domain runs with BIOS, but its image boots only with EFI",
                       "Set bootloader: EFI.");
}

static Verdict *diagnose_efi(const Snapshot *snapshot, const Vm *vm)
{
    unsigned boots_with = 0;
    if (!read_disks(snapshot, vm, &boots_with) || boots_with != BOOTS_WITH_BIOS)
        return diagnosis_no_device();
    return verdict_new(HEALTH_BAD, "WrongFirmware",
                       "the domain runs with EFI, but its image boots only with BIOS",
                       "Set bootloader: BIOS.");
}

Verdict *boot_diagnose(const Snapshot *snapshot, const Vm *vm)
{
    const DomainView *domain = inspect_snapshot_domain(snapshot, vm);
    if (domain ? !g_str_equal(domain->state, "Running") ||
                     handle_has_guest_agent(&(DomainHandle){ .xml = domain->xml })
               : !typed_is_set(&vm->status.run))
        return NULL;

    Bootloader bootloader = vm->status.firmware.bootloader;
    gboolean is_bios = bootloader == BOOTLOADER_BIOS;
    gboolean has_serial_output = logs_serial_is_of_this_run(snapshot, vm);
    g_autoptr(GString) log = has_serial_output ? logs_read_serial(snapshot, vm, NULL) : NULL;
    BootSymptom symptom = log ? boot_read_symptom(log) : SYMPTOM_NONE;
    if (symptom == SYMPTOM_SIGNATURE_REJECTED && bootloader == BOOTLOADER_EFI_WITH_SECURE_BOOT)
        return verdict_new(
            HEALTH_BAD, "SecureBootRefused",
            "the domain runs, but Secure Boot has refused the image's boot loader or "
            "kernel, which has no trusted signature",
            "Use a signed image, or set bootloader: EFI.");
    if (symptom == SYMPTOM_NO_DEVICE && !is_bios)
        return diagnose_efi(snapshot, vm);
    if (symptom == SYMPTOM_LOADER_STUCK)
        return verdict_new(HEALTH_BAD, "BootLoaderStuck",
                           "the domain runs, but its boot loader found no system",
                           "Repair it with dvpnode console, or use another image.");
    if (symptom == SYMPTOM_PANIC)
        return verdict_new(HEALTH_BAD, "KernelPanic",
                           "the domain runs, but the guest's kernel has panicked",
                           "The serial log shows why. One possible cause is too little memory.");
    return is_bios && !condition_is_true(vm, "Ready") ? diagnose_bios(snapshot, vm) : NULL;
}
