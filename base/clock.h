#pragma once

#include <glib.h>

gint64 clock_now_s(void);

/* RFC 3339 in UTC, to the second. */
char *clock_format(gint64 time_s);

/* 0 for NULL, and for text that is not a time. */
gint64 clock_parse(const char *text);
