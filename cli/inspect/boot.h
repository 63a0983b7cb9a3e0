/* Diagnoses a guest that does not boot, which libvirt cannot tell from a healthy one. UEFI reports
 * boot failures on the serial port. SeaBIOS writes only to the screen, so for BIOS the disks are
 * examined instead. */
#pragma once

#include "cli/inspect/snapshot.h"

/* Returns why a running domain's guest does not boot, or NULL if no cause is found. */
Verdict *boot_diagnose(const Snapshot *snapshot, const Vm *vm);

typedef enum {
    SYMPTOM_NONE,
    SYMPTOM_SIGNATURE_REJECTED,
    SYMPTOM_NO_DEVICE,
    SYMPTOM_LOADER_STUCK,
    SYMPTOM_PANIC,
} BootSymptom;

/* Returns the symptom that the end of a raw serial log shows for the latest boot. */
BootSymptom boot_read_symptom(const GString *log);
