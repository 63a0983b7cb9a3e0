/* Compensates for changes of the system clock. Grace periods and time limits count from wall-clock
 * timestamps in statuses, so that they survive a restart of the agent. When the clock is set, those
 * timestamps are shifted by the same amount. */
#pragma once

#include "agent/runtime/agent_state.h"

/* Returns the wall-clock time minus the monotonic time. */
gint64 clock_jump_offset_us(void);

/* Shifts stored timestamps if the clock was set since the last call. Call before each reconcile. */
void clock_jump_adjust(Agent *agent);
