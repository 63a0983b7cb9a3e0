/* A clock that stands still until a test moves it. While it is started, it replaces the monotonic
 * and the wall clock for the whole process, GLib's timers included. */
#pragma once

#include <glib.h>

/* A Monday. */
#define FAKE_CLOCK_START "2030-01-07T12:00:00Z"

void fake_clock_start(void);
void fake_clock_stop(void);
void fake_clock_advance(gint64 delta_us);
