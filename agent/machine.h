#pragma once

#include "agent/agent.h"

/* News from libvirt. Each wakes the machines that it concerns. */
void machine_notice_domain(Agent *agent, const char *uuid, gboolean killed);
void machine_notice_lease(Agent *agent, const char *mac);
void machine_notice_all(Agent *agent);
