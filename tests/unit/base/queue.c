/* Tests the work queue and its retries. */
#include "base/queue.h"
#include "base/error.h"
#include "base/retry.h"
#include "tests/unit/test.h"

enum {
    HOUR_MS = 3600 * 1000,
};

typedef struct {
    Queue *queue;
    GString *log;
    gboolean is_blocked;
    int failures_left;
    gint64 next_batch_us;
} Fixture;

static void fixture_clear(Fixture *fixture)
{
    queue_free(fixture->queue);
    g_string_free(fixture->log, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_clear)

static gboolean record(gpointer owner, const char *key, GError **error)
{
    Fixture *fixture = owner;
    g_string_append(fixture->log, key);
    return fixture->failures_left-- <= 0 || fail(error, ERROR_CONFLICT, "stale");
}

static gboolean record_and_requeue(gpointer owner, const char *key, GError **error)
{
    queue_add(((Fixture *)owner)->queue, record_and_requeue, key, 0);
    return record(owner, key, error);
}

static gboolean can_run(gpointer owner)
{
    return !((Fixture *)owner)->is_blocked;
}

static gint64 batch_done(gpointer owner)
{
    Fixture *fixture = owner;
    g_string_append_c(fixture->log, '|');
    return fixture->next_batch_us;
}

static void run_until_idle(void)
{
    while (g_main_context_iteration(NULL, FALSE))
        continue;
}

static void run_until_logged(const Fixture *fixture, const char *expected)
{
    while (fixture->log->len < strlen(expected))
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpstr(fixture->log->str, ==, expected);
}

TEST(keys_run_once_each_in_the_order_added)
{
    g_auto(Fixture) fixture = { queue_new((QueueSettings){ &fixture }), g_string_new(NULL) };
    for (const char *each = "qwertyqwuiop"; *each; each++)
        queue_add(fixture.queue, record, (char[]){ *each, 0 }, 0);
    g_assert_cmpuint(queue_depth(fixture.queue), ==, 10);
    run_until_idle();
    g_assert_cmpstr(fixture.log->str, ==, "qwertyuiop");
}

TEST(an_endless_delay_does_not_overflow)
{
    g_auto(Fixture) fixture = { queue_new((QueueSettings){ &fixture }), g_string_new(NULL) };
    queue_add(fixture.queue, record, "a", G_MAXINT64);
    queue_add(fixture.queue, record, "b", 0);
    run_until_idle();
    g_assert_cmpstr(fixture.log->str, ==, "b");
}

TEST(the_earliest_time_of_a_key_wins_and_cancels_the_others)
{
    g_auto(Fixture) fixture = { queue_new((QueueSettings){ &fixture }), g_string_new(NULL) };
    queue_add(fixture.queue, record, "x", HOUR_MS);
    queue_add(fixture.queue, record, "a", 5);
    queue_add(fixture.queue, record, "a", 0);
    queue_add(fixture.queue, record, "a", HOUR_MS);
    g_assert_cmpuint(queue_depth(fixture.queue), ==, 1);
    queue_add(fixture.queue, record, "b", 10);
    run_until_logged(&fixture, "ab");
}

TEST(a_failed_sync_is_retried_after_a_delay)
{
    g_auto(Fixture) fixture = { queue_new((QueueSettings){ &fixture }), g_string_new(NULL),
                                .failures_left = 1 };
    gint64 start_us = g_get_monotonic_time();
    queue_add(fixture.queue, record, "a", 0);
    run_until_logged(&fixture, "aa");
    g_assert_cmpint(g_get_monotonic_time() - start_us, >=, 100 * G_TIME_SPAN_MILLISECOND);
}

TEST(a_queue_that_cannot_run_sleeps_until_it_is_woken)
{
    g_auto(Fixture) fixture = { queue_new((QueueSettings){ &fixture, can_run }), g_string_new(NULL),
                                .is_blocked = TRUE };
    queue_add(fixture.queue, record, "a", 0);
    run_until_idle();
    g_assert_cmpstr(fixture.log->str, ==, "");
    fixture.is_blocked = FALSE;
    queue_wake(fixture.queue);
    run_until_idle();
    g_assert_cmpstr(fixture.log->str, ==, "a");
}

TEST(a_backlog_does_not_starve_another_queue)
{
    g_auto(Fixture) busy = { queue_new((QueueSettings){ &busy }), g_string_new(NULL) };
    g_auto(Fixture) other = { queue_new((QueueSettings){ &other }), g_string_new(NULL) };
    queue_add(busy.queue, record_and_requeue, "x", 0);
    queue_add(other.queue, record, "a", 0);
    queue_add(other.queue, record, "b", 0);
    run_until_logged(&other, "ab");
    g_assert_cmpstr(busy.log->str, ==, "xx");
}

TEST(a_batch_ends_with_a_callback_that_can_postpone_the_next)
{
    g_auto(Fixture) fixture = { .log = g_string_new(NULL), .next_batch_us = G_MAXINT64 };
    fixture.queue = queue_new((QueueSettings){ &fixture, NULL, G_TIME_SPAN_HOUR, batch_done });
    queue_add(fixture.queue, record, "a", 0);
    queue_add(fixture.queue, record, "b", 0);
    run_until_idle();
    queue_add(fixture.queue, record, "c", 0);
    run_until_idle();
    g_assert_cmpstr(fixture.log->str, ==, "ab|");
}

TEST(retries_back_off_from_100_ms_to_10_s_and_log_a_lasting_error_once)
{
    static const gint64 delays_ms[] = { 100, 200, 400, 800, 1600, 3200, 6400 };
    g_autoptr(GError) error = g_error_new_literal(DVP_ERROR, ERROR_CONFLICT, "stale");
    Retry retry = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(delays_ms); i++)
        g_assert_cmpint(retry_fail(&retry, "a", error), ==, delays_ms[i]);
    g_test_expect_message(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, "a: stale");
    for (int i = 0; i < 100; i++)
        g_assert_cmpint(retry_fail(&retry, "a", error), ==, 10000);
    g_test_assert_expected_messages();
    retry_clear(&retry);
}
