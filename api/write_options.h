#pragma once

#include "api/propagation.h"

/* The options of a write. One that is not understood is an error: to ignore it might be to do what
 * it was meant to prevent. A query maps names to values, none of them NULL. */

typedef enum {
    WRITE_OBJECT = 1 << 0, /* A create or an update. */
    WRITE_PATCH = 1 << 1,
    WRITE_DELETE = 1 << 2,
    WRITE_UPLOAD = 1 << 3,
} WriteVerb;

gboolean write_options_check_query(WriteVerb verb, GHashTable *query, GError **error);

typedef struct {
    gboolean is_dry_run;
    Propagation propagation;
    /* The preconditions, or NULL. They are borrowed from the query or the body. */
    const char *uid, *resource_version;
} DeleteOptions;

/* Both count, and they must not contradict each other. `query` has passed the check above, and
 * `body` may be NULL. */
gboolean write_options_read_delete(GHashTable *query, const json_t *body, DeleteOptions *options,
                                   GError **error);
