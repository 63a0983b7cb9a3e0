/* Runs the agent as a systemd service. */
#pragma once

#include "agent/agent.h"

/* Runs the main loop until SIGTERM or SIGINT. Notifies systemd of the agent's state, pings the
 * watchdog, and reloads the configuration on SIGHUP. Each reloaded configuration is kept in
 * `configs`, because a job may still be using an old one. */
void service_run(Agent *agent, GPtrArray *configs);
