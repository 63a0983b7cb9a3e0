#pragma once

#include "cli/inspect/snapshot.h"

/* Why a guest whose domain runs does not boot, as a summary, or NULL if nothing shows that. */
json_t *boot_diagnose(const Evidence *evidence, const json_t *vm);

typedef enum {
    SIGN_NONE,
    SIGN_REFUSED,
    SIGN_NO_DEVICE,
    SIGN_LOADER_STUCK,
    SIGN_PANIC,
} BootSign;

/* What the end of a raw serial log shows. */
BootSign boot_read_sign(const GString *log);
