#pragma once

#include "api/kinds.h"
#include "cli/output/table.h"

/* Objects as the rows of a table, with the columns of their kind. */
typedef struct {
    gboolean wide;
    gboolean with_namespace;
    gboolean with_kind;
    gboolean with_change; /* A first column for `change`. */
    gboolean is_watched;  /* It keeps room for values that are still to come. */
    const char *change;   /* ADDED, MODIFIED or DELETED, in a watch. */
} RowStyle;

void rows_add_heading(Table *table, const Kind *kind, RowStyle style);
void rows_add(Table *table, const json_t *object, RowStyle style);

/* Whether two versions of an object give the same row. */
gboolean rows_are_alike(const json_t *before, const json_t *after, RowStyle style);
