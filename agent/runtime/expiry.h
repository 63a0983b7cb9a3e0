#pragma once

#include "agent/runtime/agent_state.h"

/* Deletes old Events and finished operations, when the settings' time has passed. */
Expiry *expiry_new(Agent *agent);
void expiry_free(Expiry *expiry);
void expiry_sweep_now(Expiry *expiry);

/* To be called for each write to the store. `object` may be NULL. */
void expiry_notice(Agent *agent, const json_t *object);
