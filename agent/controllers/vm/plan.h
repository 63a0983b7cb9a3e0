/* Builds a VM's MachinePlan from its settings, its disks and the agent's configuration. */
#pragma once

#include "agent/host/host_state.h"
#include "vm/plan.h"

/* `devices` has the disk or image for each of the settings' blockDeviceRefs. If
 * it is NULL, the plan has no disks. `runtime` needs only its `config` to be set. */
MachinePlan *machine_plan(const Runtime *runtime, gboolean kvm, const Vm *vm,
                          const Settings *settings, const GPtrArray *devices);

/* `device` is a disk or an image that is ready. */
void machine_plan_add_device(MachinePlan *plan, const Runtime *runtime, const Volume *device,
                             unsigned index, unsigned boot_order);

/* Adds host CPUs that no other running VM has to the plan, and claims them in `run`. */
void machine_plan_dedicate_cpus(MachinePlan *plan, const HostState *host, Run *run);
