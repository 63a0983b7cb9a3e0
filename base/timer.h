#pragma once

#include <glib.h>

/* A callback on the main loop that is set, rings once, and can be set again. */
typedef GSource Alarm;

Alarm *alarm_new(void (*ring)(gpointer data), gpointer data);
void alarm_free(Alarm *alarm);

/* Any thread may set it. `time_us` is monotonic: 0 is at once, and -1 never. */
void alarm_set(Alarm *alarm, gint64 time_us);

/* For the main thread: like alarm_set, but an earlier time that is set already stays. */
void alarm_advance(Alarm *alarm, gint64 time_us);
