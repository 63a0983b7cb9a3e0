/* Asks the host's allocator whether a VM can have some settings. */
#pragma once

#include "agent/controllers/vm/machine.h"
#include "agent/host/allocator.h"

/* Checks whether the status has an allocation from this host boot. */
gboolean machine_holds_resources(const Machine *machine);
gboolean machine_is_first_start_after_boot(const Machine *machine);

/* Returns what the domain takes, given that it runs with `current`. */
ResourceList machine_demand_of_run(const Machine *machine, const Settings *current);

/* Both cover `next`, and also `current` if the VM is active. */
ResourceList machine_demand(const Machine *machine, const Settings *current, const Settings *next);
AllocationResult machine_check_allocation(const Machine *machine, const Settings *current,
                                          const Settings *next);
