/* Computes the GuestTopology of a VM with GPUs: its NUMA cells, PCIe buses and PCI window. */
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

/* Computes the topology for these GPUs and switches and their companions. The same cards always get
 * the same guest addresses. Returns NULL and sets `blocker` if they do not fit. Reads nothing from
 * the host. */
GuestTopology *gpu_plan_topology(const GPtrArray *cards, const GpuGuest *guest, const GpuHost *host,
                                 GpuBlocker **blocker);

/* Internal steps of gpu_plan_topology. */
void topology_plan_cells(GuestTopology *guest_topology, const GpuTree *tree, const GpuGuest *guest,
                         const GpuHost *host);
GpuBlocker *topology_plan_window(GuestTopology *guest_topology, const GpuTree *tree,
                                 const GpuGuest *guest, const GpuHost *host);
