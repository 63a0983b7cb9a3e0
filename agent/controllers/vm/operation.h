#pragma once

#include "agent/runtime/agent_state.h"
#include "vm/power.h"

/* An operation that is accepted gets a sequence number. Its machine takes the newest, and records
 * in its own status, under `operation`, how that goes. */

/* The newest that is in progress for this machine, or NULL. */
json_t *operation_find_newest(const Agent *agent, const json_t *vm);

/* What an operation of this type leaves behind. */
Hold operation_hold(const char *type);
