#pragma once

#include "agent/controllers/vm/context.h"

/* After a host boot, holds back the machine of a cluster's instance until the bridge has asked the
 * cluster: the host may have been fenced while it was off, and the instance may run elsewhere. */
void machine_find_cluster_check(MachineContext *machine);
