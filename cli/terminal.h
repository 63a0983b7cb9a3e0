#pragma once

#include <glib.h>

/* One line on standard error, with control characters made harmless. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Both say their message, and return the exit status that goes with it. */
int say_failure(const GError *error);
int say_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, on standard output. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Rows of cells, which are printed in columns. */
typedef GPtrArray Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, g_ptr_array_unref)

Table *table_new(void);
void table_add_row(Table *table);

/* NULL is shown as a dash. */
void table_add_cell(Table *table, const char *text);
void table_print(const Table *table, const char *indent);
