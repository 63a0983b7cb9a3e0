#pragma once

#include "agent/migration/protocol/identity.h"
#include "agent/runtime/agent_state.h"

/* The port that peers call. Each connection has a thread, which may wait for libvirt and for files,
 * and goes to the main thread for whatever touches the agent. */
typedef struct Door Door;

/* One request of a known peer. */
typedef struct {
    Door *door;
    json_t *peer;
    const char *method, *path;
    const char *offset; /* May be NULL. */
    GString *body;
} Visit;

/* Returns the body of the response. It runs on the connection's thread. */
typedef json_t *(*PeerHandler)(const Visit *visit, GError **error);

Door *door_open(Agent *agent, const Identity *identity, PeerHandler handler, GError **error);

/* Returns FALSE, and frees nothing, while a request is being answered. */
gboolean door_close(Door *door);

/* Returns when `errand` has run on the main thread. */
void door_send_in(Door *door, void (*errand)(Agent *agent, gpointer data), gpointer data);
