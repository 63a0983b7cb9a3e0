/* Starts and stops migration support on this host: the identity and the peer server. */
#pragma once

#include "agent/migration/protocol/peering.h"

/* Never returns NULL. After a failure, the agent runs with migration off. */
Peering *peering_new(const HostState *host);

/* Frees `peering`; stop the workers first. Returns FALSE, and frees nothing, while a peer's request
 * is being handled. */
gboolean peering_stop(Peering *peering);
