/* A one-shot timer on the main loop, which can be set again after it fires. */
#pragma once

#include <glib.h>

typedef GSource Timer;

Timer *timer_new(void (*callback)(gpointer data), gpointer data);
void timer_free(Timer *timer);

/* Sets the monotonic time at which to fire: 0 for immediately, -1 for never. Thread-safe. */
void timer_set(Timer *timer, gint64 time_us);

/* Like timer_set, but keeps an earlier time that is already set. Main thread only. */
void timer_set_no_later(Timer *timer, gint64 time_us);
