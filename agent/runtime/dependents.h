#pragma once

#include "agent/runtime/agent_state.h"

/* The garbage collector: what becomes of the objects that name a deleted one as their owner. */

/* Whether the object consists of its dependents, so that its clean-up is to delete them. */
gboolean dependents_are_children(const json_t *owner);

/* Deletes what the object alone owns, and gives up its share in the rest. Returns one dependent
 * that is still there, or NULL. */
json_t *dependents_delete(Agent *agent, const json_t *owner);

/* A dependent that a foreground deletion has to wait for, or NULL. */
json_t *dependents_find_blocking(const Agent *agent, const json_t *owner);

void dependents_orphan(Agent *agent, const json_t *owner);

/* The others leave an object's events alone, since those go only with the object itself. */
void dependents_remove_events(Agent *agent, const json_t *owner);
