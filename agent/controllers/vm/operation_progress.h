/* Carries out a VirtualMachineOperation on its VM, and tracks the progress. */
#pragma once

#include "agent/controllers/vm/machine.h"

/* Accepts a new operation only if `is_fresh`, meaning that the domain info is up to date. */
void machine_sync_operation(Machine *machine, gboolean is_fresh);
gboolean machine_is_forced(const Machine *machine);
