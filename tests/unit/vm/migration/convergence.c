/* Tests when a live migration is aborted for lack of progress. */
#include "vm/migration/convergence.h"
#include "api/quantity.h"
#include "tests/unit/test.h"

static const ConvergenceLimits limits = { .s_per_gib = 100, .stall_s = 20, .silence_s = 5 };

/* The clock does not begin at 0. */
static gint64 at(gint64 s)
{
    return (7000 + s) * G_USEC_PER_SEC;
}

/* Takes a sample each second, until the status is no longer CONVERGENCE_OK. */
static void assert_ends(ConvergenceSample (*sample)(gint64 s), ConvergenceStatus expected,
                        gint64 after_s)
{
    ConvergenceMonitor monitor = convergence_begin(limits, GIB, at(0));
    gint64 s = 0;
    while (convergence_check(&monitor, at(s)) == CONVERGENCE_OK && s++ < 1000)
        convergence_add_sample(&monitor, sample(s), at(s));
    g_assert_cmpint(convergence_check(&monitor, at(s)), ==, expected);
    g_assert_cmpint(s, ==, after_s);
}

static ConvergenceSample slow_progress(gint64 s)
{
    return (ConvergenceSample){ .sent_bytes = s, .memory_left_bytes = GIB - s };
}

static ConvergenceSample link_cut_at_10(gint64 s)
{
    return slow_progress(MIN(s, 10));
}

static ConvergenceSample memory_redirtied(gint64 s)
{
    return (ConvergenceSample){ .sent_bytes = s, .memory_left_bytes = s % 2 ? MIB : GIB };
}

static ConvergenceSample throttled_until_50(gint64 s)
{
    return (ConvergenceSample){ s, GIB, .throttle_percent = MIN(s / 10, 5) * 10 };
}

static ConvergenceSample disks_until_30_then_memory_until_60(gint64 s)
{
    return (ConvergenceSample){ s, s < 30 ? 0 : GIB - MIN(s, 60), MAX(30 - s, 0) };
}

TEST(the_deadline_rounds_the_size_up_to_a_gib)
{
    ConvergenceMonitor whole = convergence_begin(limits, 2 * GIB, 0),
                       partial = convergence_begin(limits, 2 * GIB + 1, 0);
    g_assert_cmpint(convergence_deadline_s(&whole), ==, 200);
    g_assert_cmpint(convergence_deadline_s(&partial), ==, 300);
}

TEST(steady_progress_continues_until_the_deadline)
{
    assert_ends(slow_progress, CONVERGENCE_TIMED_OUT, 100);
}

TEST(a_cut_link_is_not_blamed_on_the_guest)
{
    assert_ends(link_cut_at_10, CONVERGENCE_NO_TRAFFIC, 15);

    ConvergenceMonitor monitor =
        convergence_begin((ConvergenceLimits){ 100, .stall_s = 5, .silence_s = 20 }, GIB, at(0));
    convergence_add_sample(&monitor, slow_progress(1), at(1));
    convergence_add_sample(&monitor, slow_progress(1), at(20));
    g_assert_cmpint(convergence_check(&monitor, at(20)), ==, CONVERGENCE_OK);
    g_assert_cmpint(convergence_check(&monitor, at(21)), ==, CONVERGENCE_NO_TRAFFIC);
}

TEST(only_a_new_minimum_counts_as_progress)
{
    assert_ends(memory_redirtied, CONVERGENCE_STALLED, 21);
}

TEST(a_rising_throttle_is_given_time)
{
    assert_ends(throttled_until_50, CONVERGENCE_STALLED, 70);
}

TEST(memory_progress_counts_after_the_disks)
{
    assert_ends(disks_until_30_then_memory_until_60, CONVERGENCE_STALLED, 80);
}

static ConvergenceSample a_large_disk_joins_at_2(gint64 s)
{
    return (ConvergenceSample){ s * MIB, .disk_left_bytes = (s < 2 ? 10 : 5000) * MIB - s * MIB };
}

TEST(a_disk_that_is_counted_late_is_not_a_stall)
{
    assert_ends(a_large_disk_joins_at_2, CONVERGENCE_TIMED_OUT, 100);
}

/* A guest that writes as fast as it wants and may. The link sends 100 MiB/s, or 100 KiB/s. */
typedef struct {
    gint64 wanted_bytes_per_s, max_write_bytes_per_s;
    gint64 disk_left_bytes, memory_left_bytes;
    gboolean has_slow_link;
} Writer;

static ConvergenceMonitor copy_for_a_minute(Writer writer)
{
    ConvergenceLimits own = { 100, .stall_s = 5, .silence_s = 5, writer.max_write_bytes_per_s };
    ConvergenceMonitor monitor = convergence_begin(own, GIB, at(0));
    ConvergenceSample sample = { 0, writer.memory_left_bytes, writer.disk_left_bytes };
    for (gint64 s = 1; s <= 60 && convergence_check(&monitor, at(s)) == CONVERGENCE_OK; s++) {
        gint64 sent = MIN(sample.disk_left_bytes, 100 * (writer.has_slow_link ? KIB : MIB));
        gint64 limit = monitor.write_bytes_per_s;
        gint64 written = limit ? MIN(writer.wanted_bytes_per_s, limit) : writer.wanted_bytes_per_s;
        sample.sent_bytes += sent;
        sample.disk_sent_bytes += sent;
        sample.disk_left_bytes += written - sent;
        sample.memory_left_bytes -= sample.memory_left_bytes > 0;
        convergence_add_sample(&monitor, sample, at(s));
    }
    return monitor;
}

TEST(writes_are_throttled_until_the_disk_copy_gains)
{
    ConvergenceMonitor monitor = copy_for_a_minute((Writer){ 300 * MIB, 640 * MIB, 10 * GIB });
    g_assert_cmpint(monitor.write_bytes_per_s, ==, 40 * MIB);
    g_assert_cmpint(monitor.last_disk_left_bytes, <, 9 * GIB);
}

TEST(writes_are_not_throttled_where_that_is_forbidden)
{
    ConvergenceMonitor monitor = copy_for_a_minute((Writer){ 300 * MIB, 0, 10 * GIB });
    g_assert_cmpint(monitor.write_bytes_per_s, ==, 0);
    g_assert_cmpint(convergence_check(&monitor, monitor.last_traffic_us), ==, CONVERGENCE_STALLED);
}

TEST(writes_that_the_disk_copy_outruns_are_not_throttled)
{
    Writer writer = { 40 * MIB, 640 * MIB, 10 * GIB };
    g_assert_cmpint(copy_for_a_minute(writer).write_bytes_per_s, ==, 0);
}

TEST(only_a_large_backlog_is_throttled_during_the_memory_copy)
{
    Writer light = { MIB / 2, 640 * MIB, .memory_left_bytes = GIB };
    Writer heavy = { 300 * MIB, 640 * MIB, .memory_left_bytes = GIB };
    g_assert_cmpint(copy_for_a_minute(light).write_bytes_per_s, ==, 0);
    g_assert_cmpint(copy_for_a_minute(heavy).last_disk_left_bytes, <=, MIB);
}

TEST(writes_are_never_throttled_to_a_stop)
{
    Writer writer = { GIB, 640 * MIB, GIB, .has_slow_link = TRUE };
    g_assert_cmpint(copy_for_a_minute(writer).write_bytes_per_s, ==, 512 * KIB);
}
