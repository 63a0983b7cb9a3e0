#pragma once

#include "gpu/inventory.h"

enum {
    MAX_GPUS = 16,
};

/* A GPU that is in service, as one request sees it. */
typedef struct {
    const PciFunction *gpu;
    gboolean free;
    gboolean kept;     /* The machine has it now. */
    gboolean required; /* The choice is void without it. */
    unsigned serves;   /* A bit for each entry of the request that it may fill. */
} GpuCandidate;

/* What makes a choice worse, the gravest first. */
typedef enum {
    COST_UNREQUIRED,
    COST_NEW,         /* GPUs that the machine does not have yet. */
    COST_CROSSINGS,   /* Hops from each GPU to the next: a hex digit for each rank of the tree. */
    COST_BROKEN,      /* GPUs in the largest wholly free branches that it takes from. */
    COST_NODE_FREE,   /* Free GPUs in the NUMA nodes that it takes from. */
    COST_BRANCH_FREE, /* The same for the branches below those. */
    COST_ORDER,       /* So that the lowest addresses win a tie. */
    COST_COUNT,
} GpuCostPart;

typedef struct {
    gint64 cost[COST_COUNT];
    const PciFunction *gpus[MAX_GPUS]; /* One for each entry. */
} GpuPlacement;

/* Finds the cheapest way to fill `entries` entries, with the GPUs of a bundle all taken or all
 * left. Returns FALSE if there is none. */
gboolean gpu_place(const GArray *offers, unsigned entries, GpuPlacement *best);

gboolean gpu_cost_is_lower(const gint64 *cost, const gint64 *than);
