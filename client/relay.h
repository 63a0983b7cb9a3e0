#pragma once

#include "client/tls.h"

typedef struct {
    const TlsIdentity *identity;
    const char *token;
    const char *agent_socket;
    GCancellable *stop;
} Relay;

/* Serves one connection of the proxy, and blocks until it ends. If its request has the token, the
 * bytes pass to the agent and back as they are, so watches, uploads and consoles all work. The
 * agent is told to close after that request: the next one has to show the token again. */
void relay_serve(const Relay *relay, GSocket *client);
