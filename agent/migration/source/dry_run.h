/* The dry run of a migration, which reports the target or the blockers and moves nothing. */
#pragma once

#include "agent/http/body_stream.h"
#include "agent/runtime/agent_state.h"

/* Returns the response body. Once the peers have responded, the body is ready and the `pump` timer
 * fires. */
BodyStream migration_dry_run(Agent *agent, const Operation *operation, const Vm *vm, Timer *pump);
