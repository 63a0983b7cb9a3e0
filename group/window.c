#include "group/window.h"

#include "base/text.h"

enum {
    MINUTE_S = 60,
    DAY_S = 24 * 60 * MINUTE_S,
    /* Over two weeks, as a clock change may skip one opening of a weekly window. */
    HORIZON_S = 15 * DAY_S,
    /* Zones change their offsets at whole quarters of an hour. */
    OFFSET_STEP_S = 15 * MINUTE_S,
    FIRST_WEEKDAY = 3, /* 1970 began on a Thursday. */
    EVERY_DAY = (1 << 7) - 1,
};

typedef struct {
    GTimeZone *zone;
    unsigned days; /* One bit for each weekday, starting with Monday. */
    gint64 from_s, to_s;
} Window;

static gint64 read_time_of_day(const char *text)
{
    return (text_number_after(text, "") * 60 + text_number_after(text, ":")) * MINUTE_S;
}

static void window_clear(gpointer window)
{
    g_clear_pointer(&((Window *)window)->zone, g_time_zone_unref);
}

static GArray *read_windows(const DisruptionWindowList *specs)
{
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(Window));
    g_array_set_clear_func(windows, window_clear);
    list_foreach (spec, specs) {
        Window window = {
            .zone = g_time_zone_new_identifier(spec->time_zone),
            .days = spec->days.len ? 0 : EVERY_DAY,
            .from_s = read_time_of_day(spec->from),
            .to_s = read_time_of_day(spec->to),
        };
        list_foreach (day, &spec->days)
            window.days |= 1U << (*day - WEEKDAY_MON);
        /* A window whose time zone is missing on the host never opens. */
        if (window.zone)
            g_array_append_val(windows, window);
    }
    return windows;
}

static gint64 wall_clock_s(const Window *window, gint64 time_s)
{
    int interval = g_time_zone_find_interval(window->zone, G_TIME_TYPE_UNIVERSAL, time_s);
    return time_s + g_time_zone_get_offset(window->zone, interval);
}

static gboolean opens_on(const Window *window, gint64 day)
{
    return (window->days >> ((day + FIRST_WEEKDAY) % 7) & 1) != 0;
}

static gboolean is_open(const Window *window, gint64 wall_s)
{
    gint64 day = wall_s / DAY_S, of_day_s = wall_s % DAY_S;
    gboolean has_opened = opens_on(window, day) && of_day_s >= window->from_s;
    if (window->from_s < window->to_s)
        return has_opened && of_day_s < window->to_s;
    return has_opened || (opens_on(window, day - 1) && of_day_s < window->to_s);
}

static gint64 seconds_to(gint64 of_day_s, gint64 wall_s)
{
    return DAY_S - (wall_s + DAY_S - of_day_s) % DAY_S;
}

/* In the result, `changes_s` is only the earliest time at which the state could change. */
static WindowState evaluate(const GArray *windows, gint64 time_s)
{
    WindowState state = { FALSE, time_s + OFFSET_STEP_S - time_s % OFFSET_STEP_S };
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = &g_array_index(windows, Window, i);
        gint64 wall_s = wall_clock_s(window, time_s);
        gint64 edge_s = MIN(seconds_to(window->from_s, wall_s), seconds_to(window->to_s, wall_s));
        state.is_open |= is_open(window, wall_s);
        state.changes_s = MIN(state.changes_s, time_s + edge_s);
    }
    return state;
}

WindowState windows_at(const DisruptionWindowList *windows, gint64 now_s)
{
    if (!windows->len)
        return (WindowState){ .is_open = TRUE };
    g_autoptr(GArray) parsed = read_windows(windows);
    WindowState now = evaluate(parsed, now_s);
    while (now.changes_s < now_s + HORIZON_S) {
        WindowState next = evaluate(parsed, now.changes_s);
        if (next.is_open != now.is_open)
            return now;
        now.changes_s = next.changes_s;
    }
    return (WindowState){ .is_open = now.is_open };
}
