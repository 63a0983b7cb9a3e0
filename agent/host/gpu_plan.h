/* Plans which GPUs a VM gets and how its guest sees them. */
#pragma once

#include "agent/config/config.h"
#include "gpu/allocate.h"
#include "gpu/host.h"

/* Has either `choice` and `guest_topology`, or `blocker`. */
typedef struct {
    GpuChoice *choice;
    GuestTopology *guest_topology;
    GpuBlocker *blocker;
} GpuPlan;

/* Chooses the GPUs, and keeps those that the VM's status already claims where possible. `classes`
 * has the GPUClass for each entry of `spec.gpus`. Reads nothing from the host. */
GpuPlan gpu_plan(const Config *config, const Vm *vm, const Settings *settings,
                 const GPtrArray *classes, const GpuInventory *inventory, const GpuUses *uses,
                 const GpuHost *host);

void gpu_plan_clear(GpuPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GpuPlan, gpu_plan_clear)

/* Returns every PCI function that is passed to the guest. */
GPtrArray *gpu_plan_functions(const GpuPlan *plan);
