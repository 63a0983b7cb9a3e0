/* Determines whether a PCI function can be passed through to a VM, given the hardware, the
 * configuration and the function's current users. */
#pragma once

#include "gpu/blocker.h"
#include "gpu/inventory.h"

/* The ways in which a device can be in use. Only the first that applies is reported. The comments
 * describe the `text` of gpu_uses_add. */
typedef enum {
    USE_QUARANTINE, /* The reason for the quarantine. */
    USE_DOMAIN,     /* The name of a domain that this agent does not own. */
    USE_PROCESS,    /* A message that names the process. */
    USE_MACHINE,    /* The VM's "namespace/name". */
    USE_COUNT,
} GpuUse;

typedef struct {
    const char *const *reserved; /* Lower-case addresses and PCI IDs. Borrowed; may be NULL. */
    GHashTable *by_address[USE_COUNT];
} GpuUses;

GpuUses *gpu_uses_new(GStrv reserved);
void gpu_uses_free(GpuUses *uses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuUses, gpu_uses_free)

void gpu_uses_add(GpuUses *uses, GpuUse use, const char *address, const char *text);
const char *gpu_uses_find(const GpuUses *uses, GpuUse use, const char *address);

/* Returns why `functions` cannot all be assigned to one VM, or NULL if they can. The message refers
 * to the first function as "it". */
GpuBlocker *gpu_find_functions_blocker(const GPtrArray *functions, const GpuUses *uses);

/* Like gpu_find_functions_blocker, for gpu_bundle(gpu). */
GpuBlocker *gpu_find_blocker(const PciFunction *gpu, const GpuUses *uses);

/* Returns the GPUs that have no permanent blocker, whether or not they are in use. */
GPtrArray *gpu_list_usable(const GpuInventory *inventory, GStrv reserved);

gboolean gpu_is_reserved(const PciFunction *function, const GpuUses *uses);
