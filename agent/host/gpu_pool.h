#pragma once

#include "agent/host/gpu_scan.h"
#include "agent/runtime/agent_state.h"
#include "gpu/scan.h"
#include "gpu/vfio.h"

/* What follows this target is woken when a GPU comes, goes or changes hands. */
#define GPU_POOL_TARGET "gpus"

/* The agent's knowledge of the host's GPUs. It looks again when udev or libvirt has news. */
struct GpuPool {
    Agent *agent;
    GpuScan *scan; /* NULL until the first has ended. */
    gint64 scanned_us;
    gboolean scanning;
    gboolean outdated; /* News has come since the running survey began. */
    PciMonitor *monitor;
};

GpuPool *gpu_pool_new(Agent *agent);
void gpu_pool_free(GpuPool *pool);

void gpu_pool_rescan(GpuPool *pool);

/* For news that matters only on a host with GPUs to hand out. */
void gpu_pool_notice_domains(GpuPool *pool);

/* To be called for each write to the store. */
void gpu_pool_notice_change(Agent *agent, const json_t *before, const json_t *after);

/* Whether the survey is whole, and no news has come since. Only then is a GPU claimed. */
gboolean gpu_pool_is_current(const GpuPool *pool);

/* No event tells that a process has let go of a GPU, so a task that waits for one asks again. */
void gpu_pool_poll(GpuPool *pool, Task *task);

/* The objects that can claim GPUs. */
GPtrArray *gpu_pool_claimants(const GpuPool *pool);

/* Needs a survey. */
GpuUses *gpu_pool_uses(const GpuPool *pool);

VfioBinding *gpu_pool_begin_binding(const GpuPool *pool);

/* Sets the handover's faults aside. */
void gpu_pool_end_binding(GpuPool *pool, const VfioBinding *binding);
