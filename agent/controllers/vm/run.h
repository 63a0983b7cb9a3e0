/* Records a VM's runs. libvirt cannot tell why a domain is off, so the agent stores its own intent
 * and compares that with the domain's state. */
#pragma once

#include "agent/controllers/vm/machine.h"

void machine_begin_run(Machine *machine, const Settings *settings);

/* Confirms or ends the run, according to the domain's state. */
void machine_sync_domain(Machine *machine);
