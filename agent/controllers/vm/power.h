/* Chooses a VM's next power step, claims what the step needs, records it and starts its job. */
#pragma once

#include "agent/controllers/vm/inputs.h"

/* Call only if the reconciler may act, and the domain info is up to date. */
void machine_take_power_step(Machine *machine, MachineInputs *inputs);
