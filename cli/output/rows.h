/* Formats objects as table rows, with the columns of their kind. */
#pragma once

#include "api/kinds.h"
#include "cli/output/table.h"

typedef struct {
    gboolean wide;
    gboolean with_namespace;
    gboolean with_kind;
    gboolean with_change; /* Adds a first column for `change`. */
    gboolean is_watched;  /* Reserves column width for later rows. */
    const char *change;   /* ADDED, MODIFIED or DELETED, in a watch. */
} RowStyle;

void rows_add_heading(Table *table, const Kind *kind, RowStyle style);
void rows_add(Table *table, const json_t *object, RowStyle style);

/* Returns whether two versions of an object produce the same row. */
gboolean rows_are_equal(const json_t *before, const json_t *after, RowStyle style);
