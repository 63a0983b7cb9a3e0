#pragma once

#include "agent/agent.h"

/* HTTP on the agent's socket, run by the main loop. */
Server *server_start(Agent *agent, GError **error);
void server_stop(Server *server);

/* Call it when the history has grown. */
void server_notify_watchers(Server *server);
