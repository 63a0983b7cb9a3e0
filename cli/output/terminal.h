#pragma once

#include <glib.h>

#include "cli/output/table.h"

enum {
    EXIT_USAGE = 2,
};

/* One line on standard error, with control characters made harmless. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Both say their message, and return the exit status that goes with it. */
int say_failure(const GError *error);
int say_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, on standard output. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_coloured_line(Colour colour, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* 0 when standard output is not a terminal. */
int terminal_columns(void);
