/* Builds synthetic GPU hosts for tests and benchmarks. */
#pragma once

#include "gpu/inventory.h"

/* A GPU's position in a host with two levels of switches: its NUMA node, root bus, upper switch,
 * lower switch and slot. `root` and `low` are numbered across the whole host. */
typedef struct {
    unsigned node, root, top, low, slot;
} GpuPosition;

/* Adds an H100 with its own IOMMU group. */
PciFunction *synthetic_gpu(GPtrArray *functions, GpuPosition position);

GPtrArray *synthetic_functions(void);
