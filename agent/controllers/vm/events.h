#pragma once

#include "agent/runtime/agent_state.h"
#include "vm/libvirt/subscription.h"

/* News from libvirt. Each wakes the machines that it concerns. */
void machine_notice_domain(Agent *agent, const char *uuid, DomainNews news);
void machine_notice_definition(Agent *agent, const char *domain_name);
void machine_notice_lease(Agent *agent, const char *mac);
void machine_notice_all(Agent *agent);

/* Whether its status may be out of date, and is about to be renewed. */
gboolean machine_awaits_a_look(const Agent *agent, const json_t *vm);
