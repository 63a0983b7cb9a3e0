#pragma once

/* The dry run of a migration. */

#include "agent/http/body_stream.h"
#include "agent/runtime/agent_state.h"

/* Returns the response body, which is ready once the peers have answered; `pump` is then set.
 * Takes over `operation`. */
BodyStream migration_dry_run(Agent *agent, json_t *operation, json_t *vm, Timer *pump);
