#pragma once

#include "agent/config/config.h"
#include "gpu/eligibility.h"

/* One look at the host's GPUs, and at who other than the agent has them. */
typedef struct {
    GpuInventory *inventory;
    gboolean any_usable; /* If not, as with a lone boot display, nobody is asked who has what. */
    GHashTable *processes;
    GPtrArray *hostdevs; /* NULL if libvirt has not told. */
} GpuScan;

/* Reads sysfs and /proc. The hostdevs are left to the caller, who knows how long it can wait. */
GpuScan *gpu_scan_new(const Config *config);
void gpu_scan_free(GpuScan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuScan, gpu_scan_free)

/* Forgets the domains and the QEMU processes of the machines among `objects`. */
void gpu_scan_drop_own(GpuScan *scan, const GPtrArray *objects);

/* Whether any domain or process has a device. */
gboolean gpu_scan_found_users(const GpuScan *scan);

/* All that stands against each function. See gpu_claims_collect for `objects`. */
GpuUses *gpu_scan_uses(const GpuScan *scan, const Config *config, const GPtrArray *objects);
