#include "base/clock.h"

gint64 clock_now_s(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

char *clock_format(gint64 time_s)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_s);
    return g_date_time_format_iso8601(time);
}

gint64 clock_parse(const char *text)
{
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    return time ? g_date_time_to_unix(time) : 0;
}
