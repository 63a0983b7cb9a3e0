#pragma once

/* Predicts what an edit does to a VM: a stop, a restart or detached disks. */

#include "agent/runtime/dry_run_effects.h"

void forecast_machine(Forecast *forecast, const json_t *edited);
