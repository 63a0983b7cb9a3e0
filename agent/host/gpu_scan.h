/* A snapshot of the host's GPUs, and of the domains and processes that use them. */
#pragma once

#include "agent/config/config.h"
#include "gpu/eligibility.h"

typedef struct {
    GpuInventory *inventory;
    gboolean any_usable; /* Some GPU can be assigned. If not, libvirt is not queried. */
    GHashTable *processes;
    GPtrArray *hostdevs; /* NULL if libvirt has not answered. */
} GpuScan;

/* Reads sysfs and /proc. The caller, which knows how long it can wait, fills in `hostdevs`. */
GpuScan *gpu_scan_new(const Config *config);
void gpu_scan_free(GpuScan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuScan, gpu_scan_free)

/* Removes the domains and QEMU processes of the VMs in `objects` from the scan. */
void gpu_scan_drop_own(GpuScan *scan, const GPtrArray *objects);

/* Checks whether any domain or process uses a device. */
gboolean gpu_scan_found_users(const GpuScan *scan);

/* Returns every use that makes a function unavailable. See gpu_claims_collect for `objects`. */
GpuUses *gpu_scan_uses(const GpuScan *scan, const Config *config, const GPtrArray *objects);
