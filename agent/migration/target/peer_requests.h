/* The target's handlers for the requests of the peer protocol. */
#pragma once

#include "agent/migration/target/peer_server.h"

json_t *peer_request_handle(const PeerRequest *request, GError **error);
