#pragma once

#include "agent/config/config.h"
#include "gpu/allocate.h"
#include "gpu/host.h"

/* Which GPUs a machine gets and how its guest sees them, or else why it gets none. */
typedef struct {
    GpuChoice *choice;
    GuestTopology *guest_topology;
    GpuBlocker *blocker;
} GpuPlan;

/* `classes` has the GPUClass for each entry of the machine's `gpus`. It keeps what the machine's
 * status claims, where it can. Reads nothing from the host. */
GpuPlan gpu_plan(const Config *config, const json_t *vm, const json_t *settings,
                 const json_t *classes, const GpuInventory *inventory, const GpuUses *uses,
                 const GpuHost *host);

void gpu_plan_clear(GpuPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuPlan, gpu_plan_clear)

/* Every function that goes to the guest. */
GPtrArray *gpu_plan_functions(const GpuPlan *plan);
