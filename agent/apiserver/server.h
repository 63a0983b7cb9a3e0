/* The API server: serves HTTP on the agent's Unix socket, from the main loop. */
#pragma once

#include "agent/runtime/agent_state.h"

Server *server_start(Agent *agent, GError **error);

/* Stops accepting connections, and gives the open ones up to 2 seconds to get their responses. */
void server_drain(Server *server);
void server_stop(Server *server);

/* Returns the timer that runs the HTTP daemon. Set it when a body stream may have become ready. */
Timer *server_pump(const Server *server);
