/* Predicts what an edit does to a VM: a stop, a restart or detached disks. */
#pragma once

#include "agent/runtime/dry_run_effects.h"

void machine_dry_run_effects(DryRunEffects *effects, const Vm *edited);
