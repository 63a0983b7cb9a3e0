/* Validates the options of write requests. An unknown option is an error, because ignoring it (a
 * misspelt dryRun, say) could do what it was meant to prevent. A `query` maps parameter names to
 * non-NULL values. */
#pragma once

#include "api/propagation.h"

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

/* Merges the options in `query` and `body`, and fails if they conflict. `query` must have passed
 * write_options_check_query. `body` may be NULL. */
gboolean write_options_read_delete(GHashTable *query, const json_t *body, DeleteOptions *options,
                                   GError **error);
