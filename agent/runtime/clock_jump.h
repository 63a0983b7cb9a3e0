/* Compensates for changes of the system clock. Grace periods and time limits count from wall-clock
 * timestamps in statuses, so that they survive a restart of the agent. When the clock is set, those
 * timestamps are shifted by the same amount. */
#pragma once

#include "agent/runtime/runtime.h"

/* Returns the wall-clock time minus the monotonic time. */
gint64 clock_jump_offset_us(void);

/* Shifts stored timestamps if the offset has changed from `offset_us`, which it updates. Returns
 * whether it has. Call before each reconcile. */
gboolean clock_jump_adjust(Runtime *runtime, gint64 *offset_us);
