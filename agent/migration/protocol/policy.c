#include "agent/migration/protocol/policy.h"

// clang-format off
static const struct {
    const char *name;
    MigrationMode force_unset, force_true, force_false;
    const char *why;
} policies[] = {
    { "Never",        MIGRATION_MODE_REFUSED,          MIGRATION_MODE_REFUSED, MIGRATION_MODE_REFUSED, "forbids every migration" },
    { "Manual",       MIGRATION_MODE_SAFE_THEN_FORCED, MIGRATION_MODE_FORCED,  MIGRATION_MODE_SAFE,    "leaves it to dvpnode migrate" },
    { "AlwaysSafe",   MIGRATION_MODE_SAFE,             MIGRATION_MODE_REFUSED, MIGRATION_MODE_SAFE,    "forbids force" },
    { "PreferSafe",   MIGRATION_MODE_SAFE_THEN_FORCED, MIGRATION_MODE_FORCED,  MIGRATION_MODE_SAFE },
    { "AlwaysForced", MIGRATION_MODE_FORCED,           MIGRATION_MODE_FORCED,  MIGRATION_MODE_REFUSED, "forbids force: false" },
    { "PreferForced", MIGRATION_MODE_FORCED,           MIGRATION_MODE_FORCED,  MIGRATION_MODE_SAFE },
};
// clang-format on

MigrationMode migration_mode_choose(const char *policy, const json_t *force, gboolean is_eviction,
                                    const char **why)
{
    size_t i = G_N_ELEMENTS(policies) - 1;
    while (i > 0 && g_strcmp0(policies[i].name, policy) != 0)
        i--;
    *why = policies[i].why;
    if (is_eviction && g_strcmp0(policy, "Manual") == 0)
        return MIGRATION_MODE_REFUSED;
    return json_is_true(force)    ? policies[i].force_true
           : json_is_false(force) ? policies[i].force_false
                                  : policies[i].force_unset;
}
