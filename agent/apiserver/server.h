#pragma once

#include "agent/runtime/agent_state.h"

/* HTTP on the agent's socket, run by the main loop. */
Server *server_start(Agent *agent, GError **error);

/* Takes no more connections, and gives those that it has a moment to get their answers. */
void server_drain(Server *server);
void server_stop(Server *server);

/* The timer that runs the HTTP daemon. Set it when a streamed body may have become ready. */
Timer *server_pump(const Server *server);
