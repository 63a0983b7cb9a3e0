/* Detects edits made to a domain outside the agent. Each start redefines the domain. */
#pragma once

#include "agent/controllers/vm/machine.h"

void machine_check_drift(Machine *machine);

/* Call before changing the definition or the running domain, so that it is not taken for an edit.
 */
void machine_forget_definition(Machine *machine);
void machine_forget_live_domain(Machine *machine);
