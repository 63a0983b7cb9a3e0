/* Exponential back-off: a delay that doubles with each failure, from 1 s to BACKOFF_MAX_S. */
#pragma once

#include <glib.h>

/* A zeroed Backoff imposes no delay. */
typedef struct {
    unsigned failures;
    gint64 until_us; /* Monotonic. */
    char *cause;
    char *until; /* The same time, formatted for messages. */
} Backoff;

enum {
    BACKOFF_MAX_S = 120,
};

gint64 backoff_delay_s(unsigned failures);
void backoff_fail(Backoff *backoff, const char *cause);
/* Like backoff_fail, with a delay of at least `min_s`. */
void backoff_fail_at_least(Backoff *backoff, const char *cause, gint64 min_s);
/* Like backoff_fail, but caps the delay by counting at most `max_failures` earlier failures. */
void backoff_fail_capped(Backoff *backoff, const char *cause, unsigned max_failures);
void backoff_reset(Backoff *backoff);
