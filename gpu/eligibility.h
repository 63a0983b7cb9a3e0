#pragma once

#include "gpu/blocker.h"
#include "gpu/inventory.h"

/* What can stand against a device, other than its hardware. The first that applies is told. */
typedef enum {
    USE_QUARANTINE, /* The text is its reason. */
    USE_DOMAIN,     /* The name of someone else's domain. */
    USE_PROCESS,    /* A sentence. */
    USE_MACHINE,    /* "namespace/name" */
    USE_COUNT,
} GpuUse;

typedef struct {
    const char *const *reserved; /* Addresses and ids, in lower case. Borrowed; may be NULL. */
    GHashTable *by_address[USE_COUNT];
} GpuUses;

GpuUses *gpu_uses_new(GStrv reserved);
void gpu_uses_free(GpuUses *uses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuUses, gpu_uses_free)

void gpu_uses_add(GpuUses *uses, GpuUse use, const char *address, const char *text);
const char *gpu_uses_find(const GpuUses *uses, GpuUse use, const char *address);

/* Why these functions cannot all go to one machine, or NULL. The message speaks of the first as
 * "it". */
GpuBlocker *gpu_find_functions_blocker(const GPtrArray *functions, const GpuUses *uses);

/* The same for a GPU's bundle. */
GpuBlocker *gpu_find_blocker(const PciFunction *gpu, const GpuUses *uses);

/* The GPUs that could be handed out if nobody had them. */
GPtrArray *gpu_list_usable(const GpuInventory *inventory, GStrv reserved);

gboolean gpu_is_reserved(const PciFunction *function, const GpuUses *uses);
