#pragma once

#include "base/json.h"

typedef enum {
    MIGRATION_MODE_REFUSED,
    MIGRATION_MODE_SAFE,
    MIGRATION_MODE_SAFE_THEN_FORCED,
    MIGRATION_MODE_FORCED,
} MigrationMode;

/* `force` is an operation's, and may be NULL. With MIGRATION_MODE_REFUSED, `why` gets a static
 * clause. */
MigrationMode migration_mode_choose(const char *policy, const json_t *force, gboolean is_eviction,
                                    const char **why);
