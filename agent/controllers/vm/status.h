/* Reports a VM's phase, summary and conditions. */
#pragma once

#include "agent/controllers/vm/inputs.h"

void machine_report(Machine *machine, const MachineInputs *inputs);
