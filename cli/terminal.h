#pragma once

#include <glib.h>

/* One line on standard error, with control characters made harmless. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Both say their message, and return the exit status that goes with it. */
int say_failure(const GError *error);
int say_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, on standard output. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Shown only on a terminal, and not with NO_COLOR or TERM=dumb. */
typedef enum {
    COLOUR_NONE,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD,
    COLOUR_DIM,
    COLOUR_BOLD,
} Colour;

void print_coloured_line(Colour colour, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* 0 when standard output is not a terminal. */
int terminal_columns(void);

/* Rows of cells, which are printed in columns. */
typedef GPtrArray Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, g_ptr_array_unref)

Table *table_new(void);
void table_add_row(Table *table);

/* NULL is shown as a dash. */
void table_add_cell(Table *table, const char *text);
void table_add_coloured_cell(Table *table, Colour colour, const char *text);
void table_print(const Table *table, const char *indent);
