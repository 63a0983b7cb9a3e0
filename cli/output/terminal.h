/* Prints lines with control characters escaped. The say functions write to standard error, and the
 * print functions to standard output. */
#pragma once

#include <glib.h>

#include "cli/output/table.h"

enum {
    EXIT_USAGE = 2,
};

void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These two print an error message, and return the matching exit status. */
int say_failure(const GError *error);
int say_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_coloured_line(Colour colour, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns 0 if standard output is not a terminal. */
int terminal_columns(void);
