/* The agent's in-memory state as a peer of other hosts. */
#pragma once

#include "agent/migration/protocol/identity.h"
#include "agent/runtime/agent_state.h"

typedef struct PeerServer PeerServer;

struct Peering {
    Identity *identity; /* NULL while migration is off. */
    char *off_reason;   /* Why migration is off. */
    PeerServer *server;
    GHashTable *incoming_migrations; /* IncomingMigration by the name of its Migration. */
};
