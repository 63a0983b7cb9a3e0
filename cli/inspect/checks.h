/* The host checks of `dvpnode inspect`. */
#pragma once

#include "cli/inspect/snapshot.h"

typedef enum {
    CHECK_OK,
    CHECK_SKIPPED, /* Nothing needs the feature, or another failure prevents the check. */
    CHECK_WARNING,
    CHECK_FAILED,
} CheckResult;

/* Builds the JSON result of a check. `fix` tells the user how to fix the problem, or is NULL. */
json_t *check_result(CheckResult result, const char *fix, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns an array of results, each with `name`, `status`, `message` and an optional `fix`. */
json_t *checks_run(const Snapshot *snapshot);

/* check_kernel.c */
json_t *check_kvm(const Snapshot *snapshot);
json_t *check_iommu(const Snapshot *snapshot);
json_t *check_interrupt_remapping(const Snapshot *snapshot);
json_t *check_vfio(const Snapshot *snapshot);
json_t *check_cgroups(const Snapshot *snapshot);

/* check_network.c */
json_t *check_network(const Snapshot *snapshot);
