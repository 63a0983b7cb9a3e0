/* Chooses the GPUs and NVSwitches for a VM's request. */
#pragma once

#include "gpu/eligibility.h"
#include "gpu/request.h"

typedef struct {
    const PciFunction *gpus[MAX_GPUS]; /* In the order of the request. */
    unsigned count;
    GPtrArray *switches;
    char *fabric_warning; /* Set if NVSwitch-connected GPUs are chosen without a switch. */
} GpuChoice;

/* Keeps the VM's current GPUs, prefers GPUs that are close together, and leaves the largest free
 * groups whole. `uses` must exclude the VM's own claims. The result borrows from `inventory`.
 * Returns NULL and sets `blocker` if the request cannot be met. Reads nothing from the host. */
GpuChoice *gpu_allocate(const GpuInventory *inventory, const GpuUses *uses,
                        const GpuRequest *request, GpuBlocker **blocker);
void gpu_choice_free(GpuChoice *choice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuChoice, gpu_choice_free)

/* Returns the GPUs and switches sorted by address, without their companion functions. */
GPtrArray *gpu_choice_cards(const GpuChoice *choice);
