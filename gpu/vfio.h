/* Moves PCI functions between host drivers and vfio-pci. Both calls block, and are idempotent. */
#pragma once

#include "gpu/pci.h"

typedef struct {
    /* Each function's original driver is saved in this directory before the unbind. A function with
     * no saved driver from the current boot is never rebound to a host driver. */
    char *dir;
    const char *boot_id;
    unsigned timeout_s;
    GHashTable *faults; /* Maps an address to the reason to quarantine it. Unbinding skips these. */
} VfioBinding;

VfioBinding *vfio_binding_new(const char *dir, const char *boot_id, unsigned timeout_s);
void vfio_binding_free(VfioBinding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VfioBinding, vfio_binding_free)

/* Binds the functions to vfio-pci and resets them. Changes nothing unless all are idle and still
 * match the inventory. After a failure, call vfio_unbind. */
gboolean vfio_bind(VfioBinding *binding, const GPtrArray *functions, GError **error);

/* Restores the original drivers. A function that cannot be restored is added to `faults` without
 * failing the call. Fails if a process has one of the functions open. */
gboolean vfio_unbind(VfioBinding *binding, const char *const *addresses, GError **error);
