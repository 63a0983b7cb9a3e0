/* The agent's view of the host's GPUs, which is rescanned after udev and libvirt events. */
#pragma once

#include "agent/host/gpu_scan.h"
#include "agent/host/host_state.h"
#include "gpu/scan.h"
#include "gpu/vfio.h"

/* Followers of this link target are enqueued when a GPU is added, removed, claimed or released. */
#define GPU_POOL_TARGET "gpus"

struct GpuPool {
    Runtime *runtime;
    const char *boot_id;
    GpuScan *scan; /* NULL until the first scan has finished. */
    gint64 scanned_us;
    gboolean scanning;
    gboolean outdated; /* An event has arrived since the running scan began. */
    PciMonitor *monitor;
};

GpuPool *gpu_pool_new(Runtime *runtime, const char *boot_id);
void gpu_pool_free(GpuPool *pool);

void gpu_pool_rescan(GpuPool *pool);

/* Rescans after a change to libvirt's domains, unless the host has no usable GPU. */
void gpu_pool_notice_domains(GpuPool *pool);

/* Call for each write to the store. */
void gpu_pool_notice_change(Runtime *runtime, const Object *before, const Object *after);

/* Checks that the scan is complete and up to date. A GPU may be claimed only then. */
gboolean gpu_pool_is_current(const GpuPool *pool);

/* Rescans periodically for a waiting task, since no event reports that a process closed a GPU. */
void gpu_pool_poll(GpuPool *pool, Task *task);

/* Returns the objects that may have claims on GPUs. */
GPtrArray *gpu_pool_claimants(const GpuPool *pool);

/* The first scan must have finished. */
GpuUses *gpu_pool_uses(const GpuPool *pool);

VfioBinding *gpu_pool_begin_binding(const GpuPool *pool);

/* Quarantines the functions in the binding's `faults`, and rescans. */
void gpu_pool_end_binding(GpuPool *pool, const VfioBinding *binding);
