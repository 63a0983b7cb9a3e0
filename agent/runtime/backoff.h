#pragma once

#include <glib.h>

/* A delay that doubles with each failure, from a second up to a limit. Zeroed, it lets through. */
typedef struct {
    unsigned failures;
    gint64 until_us; /* Monotonic. */
    char *cause;
    char *until; /* The same moment, for people. */
} Backoff;

enum {
    BACKOFF_MAX_S = 120,
};

gint64 backoff_delay_s(unsigned failures);
void backoff_fail(Backoff *backoff, const char *cause);
/* The same, with a delay of at least `min_s`. */
void backoff_fail_at_least(Backoff *backoff, const char *cause, gint64 min_s);
/* The same, but it counts at most this many earlier failures, which keeps the delay short. */
void backoff_fail_capped(Backoff *backoff, const char *cause, unsigned max_failures);
void backoff_reset(Backoff *backoff);
