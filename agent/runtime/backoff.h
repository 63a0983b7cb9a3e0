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
    BACKOFF_MOST_S = 120,
};

gint64 backoff_delay_s(unsigned failures);
void backoff_fail(Backoff *backoff, const char *cause);
/* The same, with a delay of at least `least_s`. */
void backoff_fail_for(Backoff *backoff, const char *cause, gint64 least_s);
/* The same, but it counts at most this many earlier failures, which keeps the delay short. */
void backoff_fail_briefly(Backoff *backoff, const char *cause, unsigned most_failures);
void backoff_reset(Backoff *backoff);
