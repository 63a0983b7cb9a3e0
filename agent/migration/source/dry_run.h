/* The dry run of a migration, which reports the target or the blockers and moves nothing. */
#pragma once

#include "agent/http/body_stream.h"
#include "agent/migration/protocol/peering.h"

/* Returns the response body. Once the peers have responded, the body is ready and the `pump` timer
 * fires. */
BodyStream migration_dry_run(const Peering *peering, const Operation *operation, const Vm *vm,
                             Timer *pump);
