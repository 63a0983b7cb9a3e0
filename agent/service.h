#pragma once

#include "agent/runtime/agent_state.h"

/* Runs the main loop as a service does: it tells systemd of its state and feeds its watchdog, reads
 * the configuration again on SIGHUP, and returns on SIGTERM or SIGINT. Each configuration that it
 * reads goes into `configs`, since a job may still use an old one. */
void service_run(Agent *agent, GPtrArray *configs);
