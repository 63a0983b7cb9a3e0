#pragma once

#include "gpu/eligibility.h"
#include "gpu/request.h"

typedef struct {
    const PciFunction *gpus[MAX_GPUS]; /* In the order of the request. */
    unsigned count;
    GPtrArray *switches;
    char *fabric_warning; /* Set if it has GPUs that are wired to NVSwitches, and no switch. */
} GpuChoice;

/* Keeps what the machine has, takes GPUs that sit close together, and leaves the largest free
 * groups whole. `uses` leaves out the machine's own claims. The result borrows from `inventory`.
 * Reads nothing from the host. */
GpuChoice *gpu_allocate(const GpuInventory *inventory, const GpuUses *uses,
                        const GpuRequest *request, GpuBlocker **blocker);
void gpu_choice_free(GpuChoice *choice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuChoice, gpu_choice_free)

/* The GPUs and the switches, without companions. */
GPtrArray *gpu_choice_cards(const GpuChoice *choice);
