/* The core fraction Auto, which follows the CPU time that the guest uses or waits for. */
#pragma once

#include "agent/controllers/vm/classes.h"

gboolean machine_is_autoscaled(const Machine *machine);
gboolean machine_cpu_sample_is_due(Machine *machine);

/* Returns the current percentage of the core fraction Auto, or 0. */
unsigned machine_autoscale(Machine *machine, const ClassMatch *match);
