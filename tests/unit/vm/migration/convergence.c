#include "vm/migration/convergence.h"
#include "api/quantity.h"
#include "tests/unit/test.h"

static const PaceLimits limits = { .s_per_gib = 100, .stall_s = 20, .silence_s = 5 };

/* The clock does not begin at 0. */
static gint64 at(gint64 s)
{
    return (7000 + s) * G_USEC_PER_SEC;
}

/* Takes a sample each second, up to the first verdict. */
static void assert_ends(PaceSample (*sample)(gint64 s), PaceVerdict verdict, gint64 after_s)
{
    Pace pace = pace_begin(limits, GIB, at(0));
    gint64 s = 0;
    while (pace_judge(&pace, at(s)) == PACE_GOES_ON && s++ < 1000)
        pace_note(&pace, sample(s), at(s));
    g_assert_cmpint(pace_judge(&pace, at(s)), ==, verdict);
    g_assert_cmpint(s, ==, after_s);
}

static PaceSample crawling(gint64 s)
{
    return (PaceSample){ .sent_bytes = s, .memory_left_bytes = GIB - s };
}

static PaceSample cut_at_10(gint64 s)
{
    return crawling(MIN(s, 10));
}

static PaceSample dirtied(gint64 s)
{
    return (PaceSample){ .sent_bytes = s, .memory_left_bytes = s % 2 ? MIB : GIB };
}

static PaceSample throttled_until_50(gint64 s)
{
    return (PaceSample){ s, GIB, .throttle_percent = MIN(s / 10, 5) * 10 };
}

static PaceSample disks_until_30_then_memory_until_60(gint64 s)
{
    return (PaceSample){ s, s < 30 ? 0 : GIB - MIN(s, 60), MAX(30 - s, 0) };
}

TEST(the_deadline_counts_each_gib_that_is_begun)
{
    Pace whole = pace_begin(limits, 2 * GIB, 0), begun = pace_begin(limits, 2 * GIB + 1, 0);
    g_assert_cmpint(pace_deadline_s(&whole), ==, 200);
    g_assert_cmpint(pace_deadline_s(&begun), ==, 300);
}

TEST(steady_gains_go_on_until_the_deadline)
{
    assert_ends(crawling, PACE_OVERDUE, 100);
}

TEST(a_cut_link_is_not_blamed_on_the_guest)
{
    assert_ends(cut_at_10, PACE_SILENT, 15);

    Pace patient = pace_begin((PaceLimits){ 100, .stall_s = 5, .silence_s = 20 }, GIB, at(0));
    pace_note(&patient, crawling(1), at(1));
    pace_note(&patient, crawling(1), at(20));
    g_assert_cmpint(pace_judge(&patient, at(20)), ==, PACE_GOES_ON);
    g_assert_cmpint(pace_judge(&patient, at(21)), ==, PACE_SILENT);
}

TEST(only_a_new_low_is_a_gain)
{
    assert_ends(dirtied, PACE_STALLED, 21);
}

TEST(a_rising_throttle_is_given_time)
{
    assert_ends(throttled_until_50, PACE_STALLED, 70);
}

TEST(memory_gains_count_after_the_disks)
{
    assert_ends(disks_until_30_then_memory_until_60, PACE_STALLED, 80);
}

static PaceSample a_large_disk_joins_at_2(gint64 s)
{
    return (PaceSample){ s * MIB, .disk_left_bytes = (s < 2 ? 10 : 5000) * MIB - s * MIB };
}

TEST(a_disk_that_joins_the_count_late_is_no_stall)
{
    assert_ends(a_large_disk_joins_at_2, PACE_OVERDUE, 100);
}
