#include "agent/migration/protocol/policy.h"
#include "tests/unit/test.h"

TEST(the_conformance_vectors_hold)
{
    static const char *const names[] = {
        [MANNER_REFUSED] = "refused",
        [MANNER_SAFE] = "safe",
        [MANNER_SAFE_THEN_FORCED] = "safe_then_forced",
        [MANNER_FORCED] = "forced",
    };
    g_autoptr(GPtrArray) rows = test_vectors("migration_policy.tsv");
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        g_autoptr(json_t) force = g_str_equal(row[1], "unset") ? NULL : test_json(row[1]);
        const char *why = NULL;
        Manner manner = policy_choose(row[0], force, FALSE, &why);
        if (g_str_equal(row[3], "allowed"))
            g_assert_cmpint(manner, !=, MANNER_REFUSED);
        else
            g_assert_cmpstr(names[manner], ==, row[3]);
        g_assert_true(manner != MANNER_REFUSED || why);
    }
}

TEST(an_eviction_differs_under_manual_alone)
{
    static const char *const others[] = { "Never", "AlwaysSafe", "PreferSafe", "AlwaysForced",
                                          "PreferForced" };
    const json_t *forces[] = { NULL, json_true(), json_false() };
    for (size_t i = 0; i < G_N_ELEMENTS(forces); i++) {
        const char *why = NULL;
        g_assert_cmpint(policy_choose("Manual", forces[i], FALSE, &why), !=, MANNER_REFUSED);
        g_assert_cmpint(policy_choose("Manual", forces[i], TRUE, &why), ==, MANNER_REFUSED);
        test_assert_contains(why, "dvpnode migrate");
        for (size_t j = 0; j < G_N_ELEMENTS(others); j++)
            g_assert_cmpint(policy_choose(others[j], forces[i], TRUE, &why), ==,
                            policy_choose(others[j], forces[i], FALSE, &why));
    }
}

TEST(an_unknown_policy_moves_nothing)
{
    const char *why = NULL;
    g_assert_cmpint(policy_choose("Sometimes", NULL, FALSE, &why), ==, MANNER_REFUSED);
    g_assert_cmpint(policy_choose(NULL, json_true(), FALSE, &why), ==, MANNER_REFUSED);
}
