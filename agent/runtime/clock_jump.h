#pragma once

#include "agent/runtime/agent_state.h"

/* Grace periods and time limits count from times of day in statuses, so that they outlast the
 * agent. When someone sets the clock, those times move with it. */

/* The time of day, less the monotonic time. */
gint64 clock_jump_offset_us(void);

/* Call it before a pass. It writes to the store if the clock has been set since the last call. */
void clock_jump_adjust(Agent *agent);
