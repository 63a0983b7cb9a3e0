#pragma once

/* Predicts what an edit does to a VM: a stop, a restart or detached disks. */

#include "agent/runtime/dry_run_effects.h"

void machine_dry_run_effects(DryRunEffects *effects, const json_t *edited);
