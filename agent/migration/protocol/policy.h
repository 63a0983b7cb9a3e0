/* Chooses how a VM migrates, from its liveMigrationPolicy and the operation. */
#pragma once

#include "api/types.h"

typedef enum {
    MIGRATION_MODE_REFUSED,
    MIGRATION_MODE_SAFE,
    MIGRATION_MODE_SAFE_THEN_FORCED,
    MIGRATION_MODE_FORCED,
} MigrationMode;

/* With MIGRATION_MODE_REFUSED, sets `why` to a static clause that describes the policy, such as
 * "forbids force". */
MigrationMode migration_mode_choose(LiveMigrationPolicy policy, const OperationSpec *operation,
                                    const char **why);
