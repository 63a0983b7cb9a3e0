#pragma once

#include "agent/agent.h"

/* Deletes old Events and finished operations, when the settings' time has passed. */
Alarm *expiry_new(Agent *agent);

/* To be called for each write to the store. `object` may be NULL. */
void expiry_notice(Agent *agent, const json_t *object);
