#pragma once

#include <glib.h>

/* A callback on the main loop that is set, rings once, and can be set again. */
typedef GSource Timer;

Timer *timer_new(void (*ring)(gpointer data), gpointer data);
void timer_free(Timer *timer);

/* Any thread may set it. `time_us` is monotonic: 0 is at once, and -1 never. */
void timer_set(Timer *timer, gint64 time_us);

/* For the main thread: like timer_set, but an earlier time that is set already stays. */
void timer_set_no_later(Timer *timer, gint64 time_us);
