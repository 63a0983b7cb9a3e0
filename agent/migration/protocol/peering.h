#pragma once

#include "agent/migration/protocol/identity.h"
#include "agent/runtime/agent_state.h"

typedef struct PeerServer PeerServer;

/* This host as a peer of others. */
struct Peering {
    Identity *identity; /* NULL while migration is off. */
    char *cause;        /* Why it is. */
    PeerServer *server;
    GHashTable *incoming_migrations; /* By the name of their Migration. */
};
