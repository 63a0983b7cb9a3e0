#pragma once

#include "cli/output/screen.h"

/* Rows of cells, which are printed in columns.
 *
 * Off a terminal each row is one line, and nothing is cut. On one that is too narrow, the gaps
 * shrink, phrases in the middle columns are cut if that is enough, and the last cell wraps. Columns
 * that still find no room go on a second line. The first column is never cut, nor is a cell that
 * is one word, such as a name. */
typedef GPtrArray Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, g_ptr_array_unref)

Table *table_new(void);
void table_add_row(Table *table);

/* NULL is shown as a dash. */
void table_add_cell(Table *table, const char *text);
void table_add_coloured_cell(Table *table, Colour colour, const char *text);

/* A row's last cell, which is cut rather than wrapped. */
void table_add_remark(Table *table, Colour colour, const char *text);

/* Keeps room in the column of the latest cell, for rows that are still to come. */
void table_reserve(Table *table, int width);

void table_print(const Table *table, const char *indent);

/* The columns of a table that is printed piece by piece. They never narrow, so rows line up. */
typedef GArray TableWidths;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableWidths, g_array_unref)

TableWidths *table_widths_new(void);

/* Prints the rows and forgets them. */
void table_flush(Table *table, TableWidths *widths);
