/* Tests how watches keep up with the history. */
#include "agent/apiserver/watch.h"
#include "agent/store/history.h"
#include "base/error.h"
#include "tests/unit/test.h"

static void add_changes(History *history, gint64 first, gint64 last, guint bytes)
{
    g_autoptr(Object) secret = object_new(KIND_SECRET, "a", "b");
    secret->stored_bytes = bytes / 2;
    for (gint64 revision = first; revision <= last; revision++)
        history_add(history, &(Change){ revision, secret, secret });
}

static Watch *watch_secrets(History *history, gint64 since, GError **error)
{
    const Kind *kind = &kinds[KIND_SECRET];
    g_auto(Scope) scope = { kind, kind->versions[0], NULL, selector_parse(kind, NULL, NULL, NULL) };
    return watch_new(NULL, history, &scope, since, FALSE, error);
}

TEST(a_watch_that_falls_behind_ends_with_410)
{
    History *history = history_new(1);
    Watch *watch = watch_secrets(history, 1, NULL);
    char line[1024] = "";
    g_assert_cmpint(watch_stream_ops.read(watch, line, sizeof line), ==, 0);
    add_changes(history, 2, 5000, 10);
    g_assert_cmpint(watch_stream_ops.read(watch, line, sizeof line - 1), >, 0);
    test_assert_contains(line, "\"code\":410");
    g_assert_cmpint(watch_stream_ops.read(watch, line, sizeof line), ==, -1);
    watch_stream_ops.free(watch);
    history_free(history);
}

TEST(one_read_returns_as_many_events_as_fit)
{
    History *history = history_new(1);
    Watch *watch = watch_secrets(history, 1, NULL);
    add_changes(history, 2, 11, 10);
    char text[4096] = "";
    g_assert_cmpint(watch_stream_ops.read(watch, text, 300), ==, 300);
    g_assert_cmpint(watch_stream_ops.read(watch, text + 300, sizeof text - 301), >, 0);
    g_assert_false(watch_stream_ops.is_ready(watch));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), ==, 10);
    for (char **line = lines; *line; line++)
        g_assert_cmpstr(*line, ==, lines[0]);
    watch_stream_ops.free(watch);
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
    g_assert_true(watch_stream_ops.is_ready(recent));
    watch_stream_ops.free(recent);
    history_free(history);
}
