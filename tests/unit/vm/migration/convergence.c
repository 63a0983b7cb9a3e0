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
