/* The agent's in-memory state as a peer of other hosts. */
#pragma once

#include "agent/host/host_state.h"
#include "agent/migration/protocol/identity.h"

typedef struct PeerServer PeerServer;

typedef struct Peering Peering;
struct Peering {
    const HostState *host;
    Identity *identity; /* NULL while migration is off. */
    char *off_reason;   /* Why migration is off. */
    PeerServer *server;
    GHashTable *incoming_migrations; /* IncomingMigration by the name of its Migration. */
};
