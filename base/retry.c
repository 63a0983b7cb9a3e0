#include "base/retry.h"

#include "base/error.h"

enum {
    MIN_DELAY_MS = 100,
    MAX_DELAY_MS = 10 * 1000,
};

gint64 retry_delay(unsigned failures, gint64 min, gint64 max)
{
    return MIN(min << (CLAMP(failures, 1, 30) - 1), max);
}

gint64 retry_fail(Retry *retry, const char *subject, const GError *error)
{
    /* These errors come from a briefly stale cache, or from an outage, which the informers log. */
    gboolean is_transient = error_is(error, ERROR_CONFLICT) ||
                            error_is(error, ERROR_ALREADY_EXISTS) ||
                            error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_UNREACHABLE);
    gint64 delay_ms = retry_delay(++retry->failures, MIN_DELAY_MS, MAX_DELAY_MS);
    if ((!is_transient || delay_ms == MAX_DELAY_MS) &&
        g_strcmp0(retry->logged_error, error->message) != 0) {
        g_warning("%s%s%s", subject, *subject ? ": " : "", error->message);
        g_free(retry->logged_error);
        retry->logged_error = g_strdup(error->message);
    }
    return delay_ms;
}

void retry_clear(Retry *retry)
{
    g_free(retry->logged_error);
}
