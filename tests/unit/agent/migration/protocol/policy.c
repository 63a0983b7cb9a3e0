/* Tests the choice of the migration mode. */
#include "agent/migration/protocol/policy.h"
#include "tests/unit/test.h"

/* `force` is "true", "false" or "unset". */
static MigrationMode choose(const char *policy, const char *force, gboolean is_eviction,
                            const char **why)
{
    OperationSpec operation = {
        .type = is_eviction ? OPERATION_TYPE_EVICT : OPERATION_TYPE_MIGRATE,
        .force = g_str_equal(force, "true"),
        .has_force = !g_str_equal(force, "unset"),
    };
    return migration_mode_choose(live_migration_policy_parse(policy), &operation, why);
}

TEST(the_conformance_vectors_hold)
{
    static const char *const names[] = {
        [MIGRATION_MODE_REFUSED] = "refused",
        [MIGRATION_MODE_SAFE] = "safe",
        [MIGRATION_MODE_SAFE_THEN_FORCED] = "safe_then_forced",
        [MIGRATION_MODE_FORCED] = "forced",
    };
    g_autoptr(GPtrArray) rows = test_vectors("migration_policy.tsv");
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        const char *why = NULL;
        MigrationMode mode = choose(row[0], row[1], FALSE, &why);
        if (g_str_equal(row[3], "allowed"))
            g_assert_cmpint(mode, !=, MIGRATION_MODE_REFUSED);
        else
            g_assert_cmpstr(names[mode], ==, row[3]);
        g_assert_true(mode != MIGRATION_MODE_REFUSED || why);
    }
}

TEST(only_the_manual_policy_treats_an_eviction_differently)
{
    static const char *const others[] = { "Never", "AlwaysSafe", "PreferSafe", "AlwaysForced",
                                          "PreferForced" };
    static const char *const forces[] = { "unset", "true", "false" };
    for (size_t i = 0; i < G_N_ELEMENTS(forces); i++) {
        const char *why = NULL;
        g_assert_cmpint(choose("Manual", forces[i], FALSE, &why), !=, MIGRATION_MODE_REFUSED);
        g_assert_cmpint(choose("Manual", forces[i], TRUE, &why), ==, MIGRATION_MODE_REFUSED);
        test_assert_contains(why, "dvpnode migrate");
        for (size_t j = 0; j < G_N_ELEMENTS(others); j++)
            g_assert_cmpint(choose(others[j], forces[i], TRUE, &why), ==,
                            choose(others[j], forces[i], FALSE, &why));
    }
}

TEST(an_unknown_policy_refuses_migration)
{
    const char *why = NULL;
    g_assert_cmpint(choose("Sometimes", "unset", FALSE, &why), ==, MIGRATION_MODE_REFUSED);
    g_assert_cmpint(choose(NULL, "true", FALSE, &why), ==, MIGRATION_MODE_REFUSED);
}
