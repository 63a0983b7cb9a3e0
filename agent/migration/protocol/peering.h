#pragma once

#include "agent/migration/protocol/identity.h"
#include "agent/runtime/agent_state.h"

typedef struct Door Door;

/* This host as a peer of others. */
struct Peering {
    Identity *identity; /* NULL while migration is off. */
    char *cause;        /* Why it is. */
    Door *door;
    GHashTable *receptions; /* By the name of their Migration. */
};
