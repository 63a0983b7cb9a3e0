/* Delays the start of a cluster instance's VM after a host boot. */
#pragma once

#include "agent/controllers/vm/machine.h"

/* Blocks the start, for a limited time, until the node controller has checked with the cluster. The
 * host may have been fenced while it was off, and the instance may be running elsewhere. */
Blocker *machine_check_cluster(const Machine *machine);
