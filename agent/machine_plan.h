#pragma once

#include "agent/config.h"
#include "vm/plan.h"

/* `devices` holds the disk or image, with its status, for each of the machine's blockDeviceRefs. */
MachinePlan *machine_plan(const Config *config, gboolean kvm, const json_t *vm,
                          const json_t *vm_class, const json_t *devices);
