/* Acquires and renews a Lease, as client-go does. Clocks are never compared between hosts: another
 * holder's Lease has expired once it has been observed unchanged for its whole duration. */
#pragma once

#include "cluster/runtime/remote.h"

typedef struct {
    Remote *remote;
    const char *namespace, *name, *holder;
    int duration_s;
    const Object *owner; /* The Node whose deletion also deletes the Lease, or NULL. */

    LeaseObject *observed;
    gint64 taken_until_us; /* Until then, another holder may still be active. */
    gint64 renewed_us;     /* When the last renewal was sent; 0 if another may hold the Lease. */
    unsigned term;         /* Incremented on each acquisition, but not on renewal. */
} Lease;

/* Acquires or renews the Lease. It also succeeds if another holder has it; check `renewed_us`. */
gboolean lease_acquire_or_renew(Lease *lease, GError **error);

/* Gives up the Lease, so that the next holder need not wait for it to expire. */
void lease_release(Lease *lease);

void lease_clear(Lease *lease);
