#pragma once

#include "cli/inspect/snapshot.h"

typedef enum {
    CHECK_OK,
    CHECK_SKIPPED, /* Nothing needs it, or another failure hides it. */
    CHECK_WARNING,
    CHECK_FAILED,
} CheckResult;

/* `fix` is what mends it, or NULL. */
json_t *check_result(CheckResult result, const char *fix, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Each has a name, a status and a message, and perhaps a fix. */
json_t *checks_run(const Snapshot *snapshot);

/* check_kernel.c */
json_t *check_kvm(const Snapshot *snapshot);
json_t *check_iommu(const Snapshot *snapshot);
json_t *check_interrupt_remapping(const Snapshot *snapshot);
json_t *check_vfio(const Snapshot *snapshot);
json_t *check_cgroups(const Snapshot *snapshot);

/* check_network.c */
json_t *check_network(const Snapshot *snapshot);
