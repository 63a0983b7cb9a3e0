#include "agent/migration/protocol/policy.h"

// clang-format off
static const struct {
    MigrationMode force_unset, force_true, force_false;
    const char *why;
} policies[LIVE_MIGRATION_POLICY_COUNT] = {
    [LIVE_MIGRATION_POLICY_NEVER] =
        { MIGRATION_MODE_REFUSED,          MIGRATION_MODE_REFUSED, MIGRATION_MODE_REFUSED, "forbids every migration" },
    [LIVE_MIGRATION_POLICY_MANUAL] =
        { MIGRATION_MODE_SAFE_THEN_FORCED, MIGRATION_MODE_FORCED,  MIGRATION_MODE_SAFE,    "leaves it to dvpnode migrate" },
    [LIVE_MIGRATION_POLICY_ALWAYS_SAFE] =
        { MIGRATION_MODE_SAFE,             MIGRATION_MODE_REFUSED, MIGRATION_MODE_SAFE,    "forbids force" },
    [LIVE_MIGRATION_POLICY_PREFER_SAFE] =
        { MIGRATION_MODE_SAFE_THEN_FORCED, MIGRATION_MODE_FORCED,  MIGRATION_MODE_SAFE },
    [LIVE_MIGRATION_POLICY_ALWAYS_FORCED] =
        { MIGRATION_MODE_FORCED,           MIGRATION_MODE_FORCED,  MIGRATION_MODE_REFUSED, "forbids force: false" },
    [LIVE_MIGRATION_POLICY_PREFER_FORCED] =
        { MIGRATION_MODE_FORCED,           MIGRATION_MODE_FORCED,  MIGRATION_MODE_SAFE },
};
// clang-format on

MigrationMode migration_mode_choose(LiveMigrationPolicy policy, const OperationSpec *operation,
                                    const char **why)
{
    if (policy == LIVE_MIGRATION_POLICY_UNSET)
        policy = LIVE_MIGRATION_POLICY_NEVER;
    *why = policies[policy].why;
    if (operation->type == OPERATION_TYPE_EVICT && policy == LIVE_MIGRATION_POLICY_MANUAL)
        return MIGRATION_MODE_REFUSED;
    return operation->force       ? policies[policy].force_true
           : operation->has_force ? policies[policy].force_false
                                  : policies[policy].force_unset;
}
