/* The HTTPS server that peers connect to. Each connection has its own thread, which may block on
 * libvirt and files, and which uses the main thread for any access to the agent's state. */
#pragma once

#include "agent/migration/protocol/peering.h"

/* A request from an authenticated peer. */
typedef struct {
    PeerServer *server;
    Peer *peer;
    const char *method, *path;
    const char *offset; /* The query parameter, or NULL. */
    GString *body;
} PeerRequest;

/* Returns the body of the response. Runs on the connection's thread. */
typedef json_t *(*PeerHandler)(const PeerRequest *request, GError **error);

PeerServer *peer_server_start(Peering *peering, PeerHandler handler, GError **error);

/* Stops and frees the server. Returns FALSE, and frees nothing, while a request is active. */
gboolean peer_server_stop(PeerServer *server);

/* Runs `func` on the main thread, and waits for it to return. */
void peer_server_invoke_on_main(PeerServer *server, void (*func)(Peering *peering, gpointer data),
                                gpointer data);
