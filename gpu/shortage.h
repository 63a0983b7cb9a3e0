/* Explains why a request for GPUs cannot be met: how many are needed, how many are free, and what
 * holds the rest. */
#pragma once

#include "gpu/eligibility.h"
#include "gpu/request.h"

/* Returns NULL if each class, considered separately, has enough free GPUs. */
GpuBlocker *shortage_of_class(const GpuInventory *inventory, const GpuUses *uses,
                              const GpuRequest *request, const GArray *candidates);

/* Explains a request that passes shortage_of_class but still has no valid placement. */
GpuBlocker *shortage_of_combination(const GpuInventory *inventory, const GpuUses *uses,
                                    const GpuRequest *request, const GArray *candidates,
                                    GHashTable *models_in_sets);
