/* A snapshot of the host's PCI functions, and of which functions must be assigned together. A
 * "card" is a GPU or a switch, as opposed to one of its companion functions. */
#pragma once

#include "gpu/pci.h"

/* Immutable, so threads may share it. Every list is sorted by address. */
typedef struct {
    GPtrArray *functions;
    GHashTable *by_address;
    GPtrArray *gpus;
    GPtrArray *nvswitches;
    GPtrArray *fabric_gpus; /* The GPUs that are connected to the NVSwitches. */
} GpuInventory;

/* Takes ownership of `functions`. Reads nothing from the host. */
GpuInventory *gpu_inventory_new(GPtrArray *functions);

/* Scans this host, and looks up the names of its cards. */
GpuInventory *gpu_inventory_scan(void);

GpuInventory *gpu_inventory_ref(GpuInventory *inventory);
void gpu_inventory_unref(GpuInventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuInventory, gpu_inventory_unref)

PciFunction *gpu_inventory_find(const GpuInventory *inventory, const char *address);

/* Returns the GPUs followed by the NVSwitches. */
GPtrArray *gpu_inventory_cards(const GpuInventory *inventory);

/* Returns the functions that must be assigned together: `gpu`, the other GPUs that an IOMMU group
 * ties to it, and the companions of each. */
GPtrArray *gpu_bundle(const PciFunction *gpu);

/* Appends `function` and its companions, unless `functions` already contains it. */
void gpu_add_card(GPtrArray *functions, const PciFunction *function);
