/* Tests of node selector terms and tolerations. */
#include "model/node_match.h"

#include "tests/unit/test.h"

static gboolean matches(const char *terms_text)
{
    g_autoptr(json_t) host =
        test_json("{'metadata': {'name': 'h', 'labels': {'a.io/zone': 'x', 'rack': '7'}}}");
    g_autoptr(json_t) terms = test_json(terms_text);
    g_autofree char *mismatch = node_terms_mismatch(host, terms);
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
    };
    g_autoptr(json_t) taint = test_json("{'key': 'k', 'value': 'v', 'effect': 'NoExecute'}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) tolerations = test_json(cases[i].tolerations);
        g_assert_cmpint(node_toleration_s(taint, tolerations), ==, cases[i].seconds);
    }
}
