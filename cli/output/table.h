/* Prints rows of cells in aligned columns.
 *
 * If the output is not a terminal, each row is one line and nothing is truncated. If the terminal
 * is too narrow, the gaps shrink, multi-word cells in the middle columns are truncated if that is
 * enough, and the last cell wraps. Columns that still do not fit move to a second line. The first
 * column is never truncated, nor is a single-word cell such as a name. */
#pragma once

#include "cli/output/screen.h"

typedef GPtrArray Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, g_ptr_array_unref)

Table *table_new(void);
void table_add_row(Table *table);

/* NULL is shown as a dash. */
void table_add_cell(Table *table, const char *text);
void table_add_coloured_cell(Table *table, Colour colour, const char *text);

/* Adds a row's last cell, which is truncated rather than wrapped. */
void table_add_remark(Table *table, Colour colour, const char *text);

/* Sets a minimum width for the column of the cell added last, to leave space for later rows. */
void table_reserve(Table *table, int width);

void table_print(const Table *table, const char *indent);

/* The column widths of a table that is printed in batches. They never shrink, so rows line up. */
typedef GArray TableWidths;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableWidths, g_array_unref)

TableWidths *table_widths_new(void);

/* Prints the rows and removes them from the table. */
void table_flush(Table *table, TableWidths *widths);
