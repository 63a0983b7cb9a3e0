/* Acquires and renews a Lease, as client-go does, on a thread of its own, so that no other request
 * can delay a renewal. Clocks are never compared between hosts: another holder's Lease has expired
 * once it has been observed unchanged for its whole duration. */
#pragma once

#include "cluster/runtime/remote.h"

typedef struct Lease Lease;

/* The pointers must stay valid until lease_free. */
typedef struct {
    Remote *remote; /* Nothing else may use it. */
    const char *namespace, *name, *holder;
    int duration_s;
    gint64 interval_ms;
    gboolean is_released; /* lease_free gives it up, so the next holder need not wait. */
    /* Called on the main loop after a renewal, or after finding another holder. May be NULL. */
    void (*observed)(gpointer data);
    gpointer data;
} LeaseSettings;

typedef struct {
    gint64 renewed_us; /* When the last renewal was sent; 0 if another may hold the Lease. */
    unsigned term;     /* Incremented on each acquisition, but not on renewal. */
} LeaseState;

/* The Lease starts out inactive. */
Lease *lease_new(LeaseSettings settings);
/* Waits for the attempt in progress. */
void lease_free(Lease *lease);

/* An active Lease is acquired and renewed, unless the main loop has stopped for much longer than a
 * request can take. `owner` is the Node whose deletion also deletes the Lease, or NULL. */
void lease_set_active(Lease *lease, gboolean is_active, const Object *owner);

/* Makes the next attempt without waiting for the interval. */
void lease_renew_now(Lease *lease);

LeaseState lease_state(Lease *lease);
