#pragma once

#include "agent/migration/protocol/identity.h"
#include "agent/runtime/agent_state.h"

/* The port that peers call. Each connection has a thread, which may wait for libvirt and for files,
 * and goes to the main thread for whatever touches the agent. */
typedef struct PeerServer PeerServer;

/* One request of a known peer. */
typedef struct {
    PeerServer *server;
    json_t *peer;
    const char *method, *path;
    const char *offset; /* May be NULL. */
    GString *body;
} PeerRequest;

/* Returns the body of the response. It runs on the connection's thread. */
typedef json_t *(*PeerHandler)(const PeerRequest *request, GError **error);

PeerServer *peer_server_start(Agent *agent, const Identity *identity, PeerHandler handler,
                              GError **error);

/* Returns FALSE, and frees nothing, while a request is being answered. */
gboolean peer_server_stop(PeerServer *server);

/* Returns when `errand` has run on the main thread. */
void peer_server_invoke_on_main(PeerServer *server, void (*errand)(Agent *agent, gpointer data),
                                gpointer data);
