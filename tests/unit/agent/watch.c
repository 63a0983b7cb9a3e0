#include "agent/watch.h"
#include "base/error.h"
#include "tests/unit/test.h"

static void add_changes(History *history, gint64 first, gint64 last, size_t bytes)
{
    g_autoptr(json_t) secret = object_new(KIND_SECRET, "a", "b");
    for (gint64 revision = first; revision <= last; revision++)
        history_add(history, &(Change){ revision, secret, secret }, bytes);
}

static Watch *watch_secrets(History *history, gint64 since, GError **error)
{
    const Kind *kind = &kinds[KIND_SECRET];
    g_auto(Scope) scope = { kind, kind->versions[0], NULL, selector_parse(kind, NULL, NULL, NULL) };
    return watch_new(&(Agent){ .history = history }, &scope, since, FALSE, error);
}

TEST(a_watch_that_falls_behind_is_told_and_ends)
{
    History *history = history_new(1);
    Watch *watch = watch_secrets(history, 1, NULL);
    char line[1024] = "";
    g_assert_cmpint(watch_flow.read(watch, line, sizeof line), ==, 0);
    add_changes(history, 2, 5000, 10);
    g_assert_cmpint(watch_flow.read(watch, line, sizeof line - 1), >, 0);
    test_assert_contains(line, "\"code\":410");
    g_assert_cmpint(watch_flow.read(watch, line, sizeof line), ==, -1);
    watch_flow.free(watch);
    history_free(history);
}

TEST(large_objects_shorten_the_history)
{
    History *history = history_new(1);
    add_changes(history, 2, 40, 1000000);
    g_autoptr(GError) error = NULL;
    g_assert_null(watch_secrets(history, 2, &error));
    g_assert_true(error_is(error, ERROR_EXPIRED));
    Watch *recent = watch_secrets(history, 30, NULL);
    g_assert_true(watch_flow.is_ready(recent));
    watch_flow.free(recent);
    history_free(history);
}
