/* Finds the lowest-cost assignment of GPUs to the entries of a request. An entry stands for one
 * requested GPU. */
#pragma once

#include "gpu/inventory.h"

enum {
    MAX_GPUS = 16,
};

/* A GPU with no permanent blocker, evaluated for one request. */
typedef struct {
    const PciFunction *gpu;
    gboolean free;
    gboolean kept;             /* The VM currently holds it. */
    gboolean required;         /* Every valid placement includes it. */
    unsigned eligible_entries; /* A bit for each entry that the GPU can fill. */
} GpuCandidate;

/* The components of a placement's cost, most significant first. */
typedef enum {
    COST_NOT_REQUIRED,
    COST_NEW,           /* GPUs that the VM does not hold yet. */
    COST_HOPS,          /* The sum of 16^distance from each GPU to the next. */
    COST_FRAGMENTATION, /* GPUs in the largest completely free branches that are used. */
    COST_NODE_FREE,     /* Free GPUs in the NUMA nodes that are used. */
    COST_BRANCH_FREE,   /* Free GPUs in the lower branches that are used. */
    COST_ORDER,         /* Breaks ties in favour of the lowest addresses. */
    COST_COUNT,
} GpuCostPart;

typedef struct {
    gint64 cost[COST_COUNT];
    const PciFunction *gpus[MAX_GPUS]; /* One for each entry. */
} GpuPlacement;

/* Finds the cheapest way to fill `entries` entries from an array of GpuCandidate. The GPUs of a
 * bundle are taken all or none. Returns FALSE if there is no such placement. */
gboolean gpu_place(const GArray *candidates, unsigned entries, GpuPlacement *best);

gboolean gpu_cost_is_lower(const gint64 *cost, const gint64 *other);
