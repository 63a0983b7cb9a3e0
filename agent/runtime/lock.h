#pragma once

/* Locks on objects. A locked object is not reconciled, so it does not start, change or get deleted.
 * Another object takes the lock by holding the link target; today only a Migration does. */

#include "agent/runtime/agent_state.h"

char *lock_target(const char *key);

/* The object that has locked the object with this key, or NULL. */
json_t *lock_find_holder(const Agent *agent, const char *key);
