#include "agent/migration/protocol/policy.h"

// clang-format off
static const struct {
    const char *name;
    Manner unset, with_force, without_force;
    const char *why;
} policies[] = {
    { "Never",        MANNER_REFUSED,          MANNER_REFUSED, MANNER_REFUSED, "forbids every migration" },
    { "Manual",       MANNER_SAFE_THEN_FORCED, MANNER_FORCED,  MANNER_SAFE,    "leaves it to dvpnode migrate" },
    { "AlwaysSafe",   MANNER_SAFE,             MANNER_REFUSED, MANNER_SAFE,    "forbids force" },
    { "PreferSafe",   MANNER_SAFE_THEN_FORCED, MANNER_FORCED,  MANNER_SAFE },
    { "AlwaysForced", MANNER_FORCED,           MANNER_FORCED,  MANNER_REFUSED, "forbids force: false" },
    { "PreferForced", MANNER_FORCED,           MANNER_FORCED,  MANNER_SAFE },
};
// clang-format on

Manner policy_choose(const char *policy, const json_t *force, gboolean is_eviction,
                     const char **why)
{
    size_t i = G_N_ELEMENTS(policies) - 1;
    while (i > 0 && g_strcmp0(policies[i].name, policy) != 0)
        i--;
    *why = policies[i].why;
    if (is_eviction && g_strcmp0(policy, "Manual") == 0)
        return MANNER_REFUSED;
    return json_is_true(force)    ? policies[i].with_force
           : json_is_false(force) ? policies[i].without_force
                                  : policies[i].unset;
}
