#pragma once

#include "gpu/eligibility.h"
#include "gpu/request.h"

/* Why a request cannot be met, with the numbers and the holders. */

/* NULL if each class, taken alone, has enough free GPUs. */
GpuBlocker *shortage_of_class(const GpuInventory *inventory, const GpuUses *uses,
                              const GpuRequest *request, const GArray *offers);

/* For a request that passes that check, and still fails. */
GpuBlocker *shortage_of_combination(const GpuInventory *inventory, const GpuUses *uses,
                                    const GpuRequest *request, const GArray *offers,
                                    GHashTable *models_in_sets);
