/* Tests of JSON parsing limits and access by path. */
#include "tests/unit/test.h"

static json_t *parse_nested(size_t depth, GError **error)
{
    g_autofree char *open = g_strnfill(depth, '[');
    g_autofree char *close = g_strnfill(depth, ']');
    g_autofree char *text = g_strconcat(open, close, NULL);
    return json_parse(text, strlen(text), error);
}

TEST(depth_is_limited_to_64)
{
    g_autoptr(json_t) deepest = parse_nested(64, NULL);
    g_assert_nonnull(deepest);
    for (size_t depth = 65; depth < 100000; depth *= 30) {
        g_autoptr(GError) error = NULL;
        g_assert_null(parse_nested(depth, &error));
        test_assert_contains(error->message, "deeper than 64");
    }
}

TEST(an_error_does_not_quote_the_input)
{
    static const char text[] = "{\"password\": hunter}";
    g_autoptr(GError) error = NULL;
    g_assert_null(json_parse(text, strlen(text), &error));
    g_assert_null(strstr(error->message, "hunter"));
}

TEST(put_creates_parents_unless_it_removes_a_field)
{
    g_autoptr(json_t) root = json_object();
    json_put(root, "a.b.c", json_true());
    json_put(root, "x.y", NULL);
    test_assert_json(root, "{'a': {'b': {'c': true}}}");
}
