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
void backoff_reset(Backoff *backoff);
