#pragma once

#include "gpu/inventory.h"

/* Where a GPU sits in a host with two levels of switches. */
typedef struct {
    unsigned node, root, top, low, slot;
} Candidate;

/* Adds an H100 with an IOMMU group of its own. `root` and `low` count through the whole host. */
PciFunction *made_up_gpu(GPtrArray *functions, Candidate seat);

GPtrArray *made_up_functions(void);
