#pragma once

#include "agent/runtime/agent_state.h"
#include "vm/plan.h"

/* `devices` holds the disk or image, with its status, for each of the settings' blockDeviceRefs.
 * NULL gives a plan with no disks. Of `agent`, only the configuration has to be there. */
MachinePlan *machine_plan(const Agent *agent, gboolean kvm, const json_t *vm,
                          const json_t *settings, const json_t *devices);

/* `device` is a disk or an image that is ready. */
void machine_plan_add_device(MachinePlan *plan, const Agent *agent, const json_t *device,
                             unsigned index, unsigned boot_order);

/* Gives the plan CPUs that no other run has, and claims them in the machine's status. */
void machine_plan_dedicate_cpus(MachinePlan *plan, const Agent *agent, json_t *status);
