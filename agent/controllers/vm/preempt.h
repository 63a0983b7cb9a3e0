/* Preemption. A waiting VM lists its victims in its own status, and each victim stops itself. */
#pragma once

#include "agent/controllers/vm/devices/device.h"
#include "agent/controllers/vm/machine.h"
#include "agent/host/allocator.h"

void machine_link_preemption(const Vm *vm, Links *links);

/* Returns the VM that this one has to stop for, or NULL. */
const Vm *machine_find_preemptor(const Machine *machine);
Blocker *preemption_victim_blocker(const Vm *preemptor);

/* Returns the VMs to preempt, or NULL if preemption would not help. `lacking_gpus` is the VM's host
 * devices if it needs GPUs from its victims, and otherwise NULL. */
GPtrArray *machine_choose_victims(const Machine *machine, const AllocationResult *allocation,
                                  const Device *lacking_gpus);
Blocker *preemption_preemptor_blocker(const GPtrArray *victims);

/* `victims` may be NULL. */
void machine_claim_victims(Machine *machine, const GPtrArray *victims, const Device *lacking_gpus);
