/* Exponential back-off between the attempts at something that fails. */
#pragma once

#include <glib.h>

/* Returns `min` for the first failure, doubled for each further one, up to `max`. */
gint64 retry_delay(unsigned failures, gint64 min, gint64 max);

/* A zeroed Retry has seen no failure. Reset `failures` after a success. */
typedef struct {
    unsigned failures;
    char *logged_error;
} Retry;

/* Counts a failed request, and logs it unless it is likely to pass or was the last one logged.
 * `subject` may be empty. Returns the delay before the next attempt, from 100 ms to 10 s. */
gint64 retry_fail(Retry *retry, const char *subject, const GError *error);
void retry_clear(Retry *retry);
