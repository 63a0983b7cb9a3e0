/* The API server: serves HTTP on the agent's Unix socket, from the main loop. */
#pragma once

#include "agent/apiserver/backend.h"

typedef struct Server Server;

/* Sets the backend's `pump`. Its other members are read only once the main loop runs. */
Server *server_start(ApiBackend *backend, GError **error);

/* Stops accepting connections, and gives the open ones up to 2 seconds to get their responses. */
void server_drain(Server *server);
void server_stop(Server *server);
