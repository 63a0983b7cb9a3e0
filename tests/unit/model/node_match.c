/* Tests of node selector terms and tolerations. */
#include "model/node_match.h"

#include "tests/unit/test.h"

static gboolean matches(const char *terms_text)
{
    g_autoptr(Host) host = as_host(object_new(KIND_HOST, NULL, "h"));
    g_auto(NodeSelectorTermList) terms = { 0 };
    test_read(&host->metadata.labels, "{'a.io/zone': 'x', 'rack': '7'}");
    test_read(&terms, terms_text);
    g_autofree char *mismatch = node_terms_mismatch(host, &terms);
    return !mismatch;
}

TEST(operators_behave_as_in_kubernetes)
{
    static const struct {
        const char *key, *operation, *values;
        gboolean matches;
    } cases[] = {
        { "a.io/zone", "In", "'x', 'y'", TRUE }, { "a.io/zone", "In", "'y'", FALSE },
        { "none", "In", "''", FALSE },           { "none", "NotIn", "'x'", TRUE },
        { "a.io/zone", "NotIn", "'x'", FALSE },  { "rack", "Exists", "", TRUE },
        { "none", "Exists", "", FALSE },         { "rack", "DoesNotExist", "", FALSE },
        { "rack", "Gt", "'6'", TRUE },           { "rack", "Gt", "'7'", FALSE },
        { "rack", "Lt", "'10'", TRUE },          { "a.io/zone", "Lt", "'10'", FALSE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *terms = g_strdup_printf(
            "[{'matchExpressions': [{'key': '%s', 'operator': '%s', 'values': [%s]}]}]",
            cases[i].key, cases[i].operation, cases[i].values);
        g_assert_cmpint(matches(terms), ==, cases[i].matches);
    }
}

TEST(one_term_is_enough_and_an_empty_one_matches_nothing)
{
    g_assert_true(matches("[]"));
    g_assert_false(matches("[{}]"));
    g_assert_true(matches(
        "[{}, {'matchFields': [{'key': 'metadata.name', 'operator': 'In', 'values': ['h']}]}]"));
}

TEST(tolerations_behave_as_in_kubernetes)
{
    static const struct {
        const char *tolerations;
        gint64 seconds;
    } cases[] = {
        { "[]", -1 },
        { "[{'key': 'k'}]", -1 },
        { "[{'key': 'k', 'value': 'v', 'effect': 'NoSchedule'}]", -1 },
        { "[{'key': 'k', 'value': 'v'}]", TOLERATED_FOREVER },
        { "[{'operator': 'Exists'}]", TOLERATED_FOREVER },
        { "[{'operator': 'Exists'}, {'key': 'k', 'operator': 'Exists', 'tolerationSeconds': 5}]",
          5 },
        { "[{'operator': 'Exists', 'tolerationSeconds': 0}]", 0 },
    };
    Taint taint = { .key = "k", .value = "v", .effect = TAINT_EFFECT_NO_EXECUTE };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(TolerationList) tolerations = { 0 };
        test_read(&tolerations, cases[i].tolerations);
        g_assert_cmpint(node_toleration_s(&taint, &tolerations), ==, cases[i].seconds);
    }
}
