#pragma once

#include "cli/inspect/snapshot.h"

/* Why a guest whose domain runs does not boot, as a summary, or NULL if nothing shows that. */
json_t *boot_diagnose(const Snapshot *snapshot, const json_t *vm);

typedef enum {
    SYMPTOM_NONE,
    SYMPTOM_REFUSED,
    SYMPTOM_NO_DEVICE,
    SYMPTOM_LOADER_STUCK,
    SYMPTOM_PANIC,
} BootSymptom;

/* What the end of a raw serial log shows. */
BootSymptom boot_read_symptom(const GString *log);
