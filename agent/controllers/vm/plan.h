/* Builds the part of a MachinePlan that no device adds. */
#pragma once

#include "agent/controllers/vm/machine.h"
#include "agent/host/host_state.h"

MachinePlan *machine_plan(const Config *config, gboolean kvm, const Vm *vm,
                          const Settings *settings);

/* Like machine_plan, for the reconciled VM on this host. */
MachinePlan *machine_build_plan(const Machine *machine, const Settings *settings);

/* Adds host CPUs that no other running VM has to the plan, and claims them in `run`. */
void machine_plan_dedicate_cpus(MachinePlan *plan, const HostState *host, Run *run);
