#include "agent/runtime/backoff.h"

#include "base/clock.h"
#include "base/retry.h"

gint64 backoff_delay_s(unsigned failures)
{
    return retry_delay(failures, 1, BACKOFF_MAX_S);
}

void backoff_fail(Backoff *backoff, const char *cause)
{
    backoff_fail_at_least(backoff, cause, 0);
}

void backoff_fail_at_least(Backoff *backoff, const char *cause, gint64 min_s)
{
    unsigned failures = backoff->failures + 1;
    gint64 delay_s = MAX(backoff_delay_s(failures), min_s);
    backoff_reset(backoff);
    *backoff = (Backoff){ failures, g_get_monotonic_time() + delay_s * G_USEC_PER_SEC,
                          g_strdup(cause), clock_format(clock_now_s() + delay_s) };
}

void backoff_fail_capped(Backoff *backoff, const char *cause, unsigned max_failures)
{
    backoff->failures = MIN(backoff->failures, max_failures);
    backoff_fail(backoff, cause);
}

void backoff_reset(Backoff *backoff)
{
    g_free(backoff->cause);
    g_free(backoff->until);
    *backoff = (Backoff){ 0 };
}
