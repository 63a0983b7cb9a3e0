/* Relays the token-authenticated TLS connections of `dvpnode proxy` to the agent's socket. */
#pragma once

#include "client/tls.h"

typedef struct {
    const TlsIdentity *identity;
    const char *token;
    const char *agent_socket;
    GCancellable *stop;
} Relay;

/* Serves one connection, and blocks until it ends. If the request has the token, bytes are relayed
 * unchanged in both directions, so watches, uploads and consoles all work. The agent is asked to
 * close the connection after that request, so that every request must present the token. */
void relay_serve(const Relay *relay, GSocket *client);
