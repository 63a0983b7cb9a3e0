#pragma once

#include "agent/migration/target/peer_server.h"

/* This host as a peer of others. */
struct Peering {
    Identity *identity; /* NULL while migration is off. */
    char *cause;        /* Why it is. */
    Door *door;
    GHashTable *receptions; /* By the name of their Migration. */
};

/* A failure leaves migration off, and the agent running. */
Peering *peering_new(Agent *agent);

/* Stop the workers first. Returns FALSE, and frees nothing, while a peer is being answered. */
gboolean peering_stop(Peering *peering);

/* For the Host's status. NULL while migration is off. */
json_t *peering_describe(const Agent *agent);
