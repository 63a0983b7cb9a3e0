/* Starts and runs the agent: creates its subsystems and connects them to the store. */
#pragma once

#include "agent/runtime/agent_state.h"

/* Creates the subsystems. They do no work until the main loop runs. */
gboolean agent_start(Agent *agent, const Config *config, GError **error);

/* Serves until SIGTERM or SIGINT. VMs keep running after it returns. */
gboolean agent_run(const Config *config, GError **error);
