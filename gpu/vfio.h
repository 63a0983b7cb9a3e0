#pragma once

#include "gpu/pci.h"

/* Moves functions between their host drivers and vfio-pci. Each call waits, and can be made twice.
 */
typedef struct {
    /* The driver that a function had is noted here before it is unbound. A function with no note
     * from this boot is never given back to anything. */
    char *dir;
    const char *boot_id;
    unsigned timeout_s;
    GHashTable *faults; /* By address, why a function must be set aside. Those are left alone. */
} VfioBinding;

VfioBinding *vfio_binding_new(const char *dir, const char *boot_id, unsigned timeout_s);
void vfio_binding_free(VfioBinding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VfioBinding, vfio_binding_free)

/* Binds the functions to vfio-pci and resets them. It touches none unless all are still what the
 * inventory saw, and idle. After a failure, call vfio_unbind. */
gboolean vfio_bind(VfioBinding *binding, const GPtrArray *functions, GError **error);

/* A function that cannot go back becomes a fault. It is an error only if a process has one open. */
gboolean vfio_unbind(VfioBinding *binding, const char *const *addresses, GError **error);
