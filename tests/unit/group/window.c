/* Tests maintenance windows, including time zones and clock changes. */
#include "group/window.h"

#include "tests/unit/test.h"

enum {
    DAY_MINUTES = 24 * 60,
    HORIZON_S = 15 * DAY_MINUTES * 60,
};

static gint64 parse_time(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    g_assert_nonnull(time);
    return g_date_time_to_unix(time);
}

/* `changes` lists the times after `start` at which the windows open, close, open and so on. */
static void assert_changes(const char *specs, const char *start, const char *const *changes)
{
    g_autoptr(json_t) json = test_json(specs);
    g_auto(DisruptionWindowList) windows = { 0 };
    typed_from_json(&windows, json);
    gint64 now_s = parse_time(start);
    for (int i = 0; changes[i]; i++) {
        gint64 next_s = parse_time(changes[i]);
        const gint64 probes_s[] = { now_s, (now_s + next_s) / 2, next_s - 1 };
        for (size_t j = 0; j < G_N_ELEMENTS(probes_s); j++) {
            WindowState state = windows_at(&windows, probes_s[j]);
            g_assert_cmpint(state.is_open, ==, i % 2);
            g_assert_cmpint(state.changes_s, ==, next_s);
        }
        now_s = next_s;
    }
}
#define ASSERT_CHANGES(specs, start, ...)                                                          \
    assert_changes(specs, start, (const char *const[]){ __VA_ARGS__, NULL })

static void assert_constant(const char *specs, gboolean is_open)
{
    g_autoptr(json_t) json = test_json(specs);
    g_auto(DisruptionWindowList) windows = { 0 };
    typed_from_json(&windows, json);
    WindowState state = windows_at(&windows, parse_time("2027-03-25T12:00:00Z"));
    g_assert_cmpint(state.is_open, ==, is_open);
    g_assert_cmpint(state.changes_s, ==, 0);
}

/* 4 January 2027 is a Monday. */
TEST(a_window_opens_on_its_days)
{
    ASSERT_CHANGES("[{'days':['Tue','Fri'],'from':'08:09','to':'17:31','timeZone':'UTC'}]",
                   "2027-01-04T12:00:00Z", "2027-01-05T08:09:00Z", "2027-01-05T17:31:00Z",
                   "2027-01-08T08:09:00Z", "2027-01-08T17:31:00Z", "2027-01-12T08:09:00Z");
}

TEST(a_window_without_days_opens_daily)
{
    ASSERT_CHANGES("[{'from':'00:00','to':'00:01','timeZone':'UTC'}]", "2027-01-02T12:00:00Z",
                   "2027-01-03T00:00:00Z", "2027-01-03T00:01:00Z", "2027-01-04T00:00:00Z");
}

TEST(a_window_spans_midnight_and_the_end_of_the_week)
{
    ASSERT_CHANGES(
        "[{'days':['Sat','Sun'],'from':'22:00','to':'04:00','timeZone':'Europe/Berlin'}]",
        "2027-01-02T01:00:00+01", "2027-01-02T22:00:00+01", "2027-01-03T04:00:00+01",
        "2027-01-03T22:00:00+01", "2027-01-04T04:00:00+01", "2027-01-09T22:00:00+01");
}

TEST(a_day_ends_at_24_00)
{
    ASSERT_CHANGES("[{'days':['Sun'],'from':'23:00','to':'24:00','timeZone':'UTC'}]",
                   "2027-01-03T00:00:00Z", "2027-01-03T23:00:00Z", "2027-01-04T00:00:00Z");
    ASSERT_CHANGES("[{'days':['Sun','Mon'],'from':'00:00','to':'24:00','timeZone':'UTC'}]",
                   "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z", "2027-01-05T00:00:00Z");
}

TEST(adjacent_or_overlapping_windows_merge)
{
    ASSERT_CHANGES("[{'from':'05:00','to':'06:00','timeZone':'UTC'},"
                   " {'from':'01:00','to':'02:00','timeZone':'UTC'},"
                   " {'from':'03:00','to':'04:00','timeZone':'Europe/Berlin'},"
                   " {'from':'02:30','to':'04:00','timeZone':'UTC'}]",
                   "2027-01-04T00:00:00Z", "2027-01-04T01:00:00Z", "2027-01-04T04:00:00Z",
                   "2027-01-04T05:00:00Z", "2027-01-04T06:00:00Z");
}

TEST(the_day_and_the_time_are_those_of_the_zone)
{
    ASSERT_CHANGES("[{'days':['Mon'],'from':'01:00','to':'02:00','timeZone':'Asia/Kolkata'},"
                   " {'days':['Sun'],'from':'23:00','to':'23:10','timeZone':'America/St_Johns'},"
                   " {'days':['Mon'],'from':'12:00','to':'13:00','timeZone':'Asia/Kathmandu'}]",
                   "2027-01-03T00:00:00Z", "2027-01-03T19:30:00Z", "2027-01-03T20:30:00Z",
                   "2027-01-04T02:30:00Z", "2027-01-04T02:40:00Z", "2027-01-04T06:15:00Z");
}

TEST(time_that_spring_skips_is_lost)
{
    ASSERT_CHANGES("[{'days':['Sun'],'from':'02:00','to':'03:00','timeZone':'Europe/Berlin'}]",
                   "2027-03-21T03:00:00+01", "2027-04-04T02:00:00+02");
    ASSERT_CHANGES("[{'from':'02:20','to':'04:00','timeZone':'Europe/Berlin'}]",
                   "2027-03-28T00:00:00+01", "2027-03-28T03:00:00+02", "2027-03-28T04:00:00+02");
    ASSERT_CHANGES("[{'from':'23:00','to':'02:30','timeZone':'America/New_York'}]",
                   "2027-03-13T12:00:00-05", "2027-03-13T23:00:00-05", "2027-03-14T03:00:00-04");
    ASSERT_CHANGES("[{'from':'02:10','to':'02:40','timeZone':'Australia/Lord_Howe'}]",
                   "2027-10-03T00:00:00+10:30", "2027-10-03T02:30:00+11", "2027-10-03T02:40:00+11");
}

TEST(time_that_autumn_repeats_counts_twice)
{
    ASSERT_CHANGES("[{'from':'02:10','to':'02:40','timeZone':'Europe/Berlin'}]",
                   "2027-10-31T00:00:00+02", "2027-10-31T02:10:00+02", "2027-10-31T02:40:00+02",
                   "2027-10-31T02:10:00+01", "2027-10-31T02:40:00+01");
    ASSERT_CHANGES("[{'from':'22:00','to':'01:30','timeZone':'America/New_York'}]",
                   "2027-11-06T12:00:00-04", "2027-11-06T22:00:00-04", "2027-11-07T01:30:00-04",
                   "2027-11-07T01:00:00-05", "2027-11-07T01:30:00-05");
    ASSERT_CHANGES("[{'from':'01:45','to':'03:00','timeZone':'Australia/Lord_Howe'}]",
                   "2027-04-04T00:00:00+11", "2027-04-04T01:45:00+11", "2027-04-04T01:30:00+10:30",
                   "2027-04-04T01:45:00+10:30", "2027-04-04T03:00:00+10:30");
}

TEST(no_windows_or_no_gaps_mean_always_open)
{
    g_assert_true(windows_at(&(DisruptionWindowList){ 0 }, 1).is_open);
    assert_constant("[]", TRUE);
    assert_constant("[{'from':'00:00','to':'24:00','timeZone':'Europe/Berlin'}]", TRUE);
    assert_constant("[{'from':'02:30','to':'14:00','timeZone':'Europe/Berlin'},"
                    " {'from':'14:00','to':'02:30','timeZone':'Europe/Berlin'}]",
                    TRUE);
}

TEST(a_window_with_an_unknown_zone_never_opens)
{
    assert_constant("[{'from':'00:00','to':'24:00','timeZone':'Europe/Atlantis'}]", FALSE);
}

/* The oracle's window: the minutes of the week, from Monday, on its zone's wall clock. */
typedef struct {
    GTimeZone *zone;
    guint8 is_open[7 * DAY_MINUTES];
} Week;

static gboolean oracle_is_open(const Week *weeks, int count, gint64 time_s)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time_s);
    for (int i = 0; i < count; i++) {
        g_autoptr(GDateTime) wall = g_date_time_to_timezone(utc, weeks[i].zone);
        if (weeks[i].is_open[(g_date_time_get_day_of_week(wall) - 1) * DAY_MINUTES +
                             g_date_time_get_hour(wall) * 60 + g_date_time_get_minute(wall)])
            return TRUE;
    }
    return FALSE;
}

/* Half of the results lie in the hours in which clocks change. */
static int random_minute(GRand *random)
{
    return g_rand_boolean(random) ? g_rand_int_range(random, 6, 20) * 10
                                  : g_rand_int_range(random, 0, DAY_MINUTES);
}

static json_t *random_window(GRand *random, const char *zone, Week *week)
{
    static const char *const names[] = { "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun" };
    int from = random_minute(random), to = from;
    while (to == from)
        to = g_rand_int_range(random, 0, 8) ? random_minute(random) : DAY_MINUTES;
    int length = to > from ? to - from : to + DAY_MINUTES - from;
    int days = g_rand_int_range(random, 1, 1 << 7);

    week->zone = g_time_zone_new_identifier(zone);
    g_assert_nonnull(week->zone);
    json_t *named = json_array();
    for (int day = 0; day < 7; day++) {
        if (!(days >> day & 1))
            continue;
        json_array_append_new(named, json_string(names[day]));
        for (int i = 0; i < length; i++)
            week->is_open[(day * DAY_MINUTES + from + i) % (7 * DAY_MINUTES)] = TRUE;
    }
    return json_pack("{so so so ss}", "days", named, "from",
                     json_sprintf("%02d:%02d", from / 60, from % 60), "to",
                     json_sprintf("%02d:%02d", to / 60, to % 60), "timeZone", zone);
}

TEST(random_windows_match_a_minute_by_minute_oracle)
{
    static const struct {
        const char *zone, *change;
    } changes[] = {
        { "Europe/Berlin", "2027-03-28T01:00:00Z" },
        { "Europe/Berlin", "2027-10-31T01:00:00Z" },
        { "America/New_York", "2027-03-14T07:00:00Z" },
        { "America/New_York", "2027-11-07T06:00:00Z" },
        { "Australia/Lord_Howe", "2027-04-03T15:00:00Z" },
        { "Australia/Lord_Howe", "2027-10-02T15:30:00Z" },
        { "Pacific/Chatham", "2027-04-03T14:00:00Z" },
        { "America/Santiago", "2027-09-05T04:00:00Z" }, /* At midnight. */
    };
    g_autoptr(GRand) random = test_random();
    for (size_t round = 0; round < (g_test_thorough() ? 4000U : 80U); round++) {
        size_t own = round % G_N_ELEMENTS(changes);
        size_t other = g_rand_int(random) % G_N_ELEMENTS(changes);
        int count = g_rand_int_range(random, 1, 4);
        g_autofree Week *weeks = g_new0(Week, count);
        g_autoptr(json_t) json = json_array();
        for (int i = 0; i < count; i++)
            json_array_append_new(json,
                                  random_window(random, changes[i ? other : own].zone, &weeks[i]));
        g_auto(DisruptionWindowList) windows = { 0 };
        typed_from_json(&windows, json);

        gint64 change_s = parse_time(changes[own].change);
        gint64 now_s = change_s - g_rand_int_range(random, 1, DAY_MINUTES * 60);
        while (now_s < change_s + 4 * 3600) {
            gboolean is_open = oracle_is_open(weeks, count, now_s);
            gint64 next_s = now_s - now_s % 60 + 60, end_s = now_s + HORIZON_S;
            while (next_s < end_s && oracle_is_open(weeks, count, next_s) == is_open)
                next_s += 60;
            WindowState state = windows_at(&windows, now_s);
            g_assert_cmpint(state.is_open, ==, is_open);
            g_assert_cmpint(state.changes_s, ==, next_s < end_s ? next_s : 0);
            now_s = next_s;
        }
        for (int i = 0; i < count; i++)
            g_time_zone_unref(weeks[i].zone);
    }
}
