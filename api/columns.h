/* The table columns of each kind, for `dvpnode get` and the Tables that kubectl prints. */
#pragma once

#include "api/kinds.h"

typedef struct {
    const char *name;
    const char *path;
    gboolean wide;
    gboolean is_age; /* The value at `path` is a timestamp, shown as an age. */
} Column;

/* Returns an array of the Columns that follow NAME: the schema's x-columns, and AGE. MESSAGE is
 * long, so it comes last. */
GArray *columns_of(const Kind *kind);

/* Returns a cell's text, or NULL if the field is absent. Control characters are not escaped. */
char *column_text(const Column *column, const json_t *object);

/* Formats the time since `timestamp`, such as "5m". Returns NULL if it is NULL or invalid. */
char *column_age(const char *timestamp);

/* Returns `objects` as a Kubernetes Table. `include` selects what each row embeds: nothing for
 * "None", the whole object for "Object", and otherwise its metadata. */
json_t *columns_table(const Kind *kind, const json_t *objects, gint64 revision,
                      const char *include);

/* Returns one row of such a Table. */
json_t *columns_row(const GArray *columns, json_t *object, const char *include);
