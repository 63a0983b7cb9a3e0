#pragma once

#include "api/kinds.h"

/* A kind's table after the name: its schema's x-columns, and the age. */
typedef struct {
    const char *name;
    const char *path;
    gboolean wide;
    gboolean is_age; /* `path` holds a time. */
} Column;

/* Of Column. A message is long, so it comes last. */
GArray *columns_of(const Kind *kind);

/* NULL if the object has nothing there. The text is as it was given: not yet printable. */
char *column_text(const Column *column, const json_t *object);

/* "5m", for the time since a timestamp. NULL if it is none. */
char *column_age(const char *timestamp);

/* Kubernetes' Table of `objects`, which kubectl prints. `include` is what each row has of its
 * object: "None", "Object", or otherwise the metadata. */
json_t *columns_table(const Kind *kind, const json_t *objects, gint64 revision,
                      const char *include);

/* One of its rows. */
json_t *columns_row(const GArray *columns, json_t *object, const char *include);
