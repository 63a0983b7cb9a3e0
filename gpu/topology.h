#pragma once

#include "gpu/blocker.h"
#include "gpu/host.h"
#include "gpu/tree.h"

typedef struct {
    unsigned cores;
    gint64 memory_kib;
    gboolean efi;
    gint64 hugepage_kib; /* 0 for none. */
} GpuGuest;

/* Lays out a guest for these GPUs and switches, which bring their companions. The same cards always
 * get the same addresses in it. Reads nothing from the host. */
GuestTopology *gpu_plan_topology(const GPtrArray *cards, const GpuGuest *guest, const GpuHost *host,
                                 GpuBlocker **blocker);

/* Its steps. */
void topology_plan_cells(GuestTopology *guest_topology, const GpuTree *tree, const GpuGuest *guest,
                         const GpuHost *host);
GpuBlocker *topology_plan_window(GuestTopology *guest_topology, const GpuTree *tree,
                                 const GpuGuest *guest, const GpuHost *host);
