/* Wall-clock time as Unix seconds, and its conversion to and from timestamps. */
#pragma once

#include <glib.h>

gint64 clock_now_s(void);

/* Formats a time as RFC 3339 in UTC, to the second. */
char *clock_format(gint64 time_s);

/* Returns 0 if `text` is NULL or is not a timestamp. */
gint64 clock_parse(const char *text);
