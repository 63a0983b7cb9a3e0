/* The host checks of `dvpnode inspect`. */
#pragma once

#include "cli/inspect/snapshot.h"

/* Builds the result of a check. `fix` tells the user how to fix the problem, or is NULL. */
HostCheck *check_result(CheckResult result, const char *fix, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

HostCheckList *checks_run(const Snapshot *snapshot);

/* check_kernel.c */
HostCheck *check_kvm(const Snapshot *snapshot);
HostCheck *check_iommu(const Snapshot *snapshot);
HostCheck *check_interrupt_remapping(const Snapshot *snapshot);
HostCheck *check_vfio(const Snapshot *snapshot);
HostCheck *check_cgroups(const Snapshot *snapshot);

/* check_network.c */
HostCheck *check_network(const Snapshot *snapshot);
