#pragma once

#include "cluster/runtime/remote.h"

/* A Lease, as Kubernetes' own clients keep one. No two hosts' clocks are compared: another's Lease
 * has run out when it has not been seen to change for its duration. */
typedef struct {
    Remote *remote;
    const char *namespace, *name, *holder;
    int duration_s;
    json_t *owner; /* A Node, with which the Lease is to go; or NULL. */

    json_t *seen;
    gint64 taken_until_us; /* Until then, another may be acting on it. */
    gint64 renewed_us;     /* When the last renewal was sent. 0 if another may hold it. */
    unsigned term;         /* Goes up each time that it is taken, and not when it is renewed. */
} Lease;

/* Takes or renews it. That another holds it is no failure. */
gboolean lease_try(Lease *lease, GError **error);

/* So that the next holder need not wait. */
void lease_resign(Lease *lease);

void lease_clear(Lease *lease);
