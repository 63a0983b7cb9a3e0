#pragma once

#include "gpu/pci.h"

/* The host's PCI functions at one moment, and which of them belong together. It never changes, so
 * threads may share it. Every list is in the order of addresses. */
typedef struct {
    GPtrArray *functions;
    GHashTable *by_address;
    GPtrArray *gpus;
    GPtrArray *nvswitches;
    GPtrArray *fabric_gpus; /* Those that are wired to the NVSwitches. */
} GpuInventory;

/* Takes over `functions`, and reads nothing from the host. */
GpuInventory *gpu_inventory_new(GPtrArray *functions);

/* This host's, with names. */
GpuInventory *gpu_inventory_scan(void);

GpuInventory *gpu_inventory_ref(GpuInventory *inventory);
void gpu_inventory_unref(GpuInventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuInventory, gpu_inventory_unref)

PciFunction *gpu_inventory_find(const GpuInventory *inventory, const char *address);

/* The GPUs, and then the NVSwitches. */
GPtrArray *gpu_inventory_cards(const GpuInventory *inventory);

/* The GPU, the GPUs that it cannot be parted from, and the companions of them all. */
GPtrArray *gpu_bundle(const PciFunction *gpu);

/* Adds the function and its companions, unless `functions` has it already. */
void gpu_add_card(GPtrArray *functions, const PciFunction *function);
