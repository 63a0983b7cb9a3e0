#pragma once

/* Starts and stops this host's part in migrations: its identity and its peer server. */

#include "agent/migration/protocol/peering.h"

/* A failure leaves migration off, and the agent running. */
Peering *peering_new(Agent *agent);

/* Stop the workers first. Returns FALSE, and frees nothing, while a peer is being answered. */
gboolean peering_stop(Peering *peering);
