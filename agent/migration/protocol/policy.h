/* Chooses how a VM migrates, from its liveMigrationPolicy and the operation. */
#pragma once

#include "base/json.h"

typedef enum {
    MIGRATION_MODE_REFUSED,
    MIGRATION_MODE_SAFE,
    MIGRATION_MODE_SAFE_THEN_FORCED,
    MIGRATION_MODE_FORCED,
} MigrationMode;

/* `force` is the operation's spec.force, and may be NULL. With MIGRATION_MODE_REFUSED, sets `why`
 * to a static clause that describes the policy, such as "forbids force". */
MigrationMode migration_mode_choose(const char *policy, const json_t *force, gboolean is_eviction,
                                    const char **why);
