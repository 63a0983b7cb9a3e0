#pragma once

#include "agent/runtime/agent_state.h"

/* Makes the parts. Nothing happens before the main loop runs. */
gboolean agent_start(Agent *agent, const Config *config, GError **error);

/* Serves until SIGTERM or SIGINT. Machines keep running after it returns. */
gboolean agent_run(const Config *config, GError **error);
