#include "cli/output/progress_bar.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output/screen.h"

#define ERASE_LINE "\r\033[K"

enum {
    MAX_BAR_WIDTH = 24,
    /* For the label and the percentage. */
    TEXT_WIDTH = 40,
    MIN_SPEED_WIDTH = 12,
};

static char *drawn;

static gboolean is_foreground_terminal(void)
{
    return isatty(STDERR_FILENO) &&
           (tcgetpgrp(STDERR_FILENO) < 0 || tcgetpgrp(STDERR_FILENO) == getpgrp());
}

/* Truncates the line, since a line that has wrapped cannot be erased. */
static void draw(const char *line)
{
    g_autofree char *printable = text_printable(line, "");
    g_autofree char *truncated = screen_truncate(printable, screen_columns(STDERR_FILENO) - 1);
    if (g_strcmp0(truncated, drawn) == 0)
        return;
    (void)fprintf(stderr, ERASE_LINE "%s", truncated);
    g_free(drawn);
    drawn = g_steal_pointer(&truncated);
}

static void print_if_changed(const char *line)
{
    static char *previous;
    g_autofree char *printable = text_printable(line, "");
    if (g_strcmp0(printable, previous) != 0)
        (void)fprintf(stderr, "waiting: %s\n", printable);
    g_free(previous);
    previous = g_steal_pointer(&printable);
}

void progress_bar_draw(const char *label, double percent, const char *speed)
{
    if (!is_foreground_terminal())
        return;
    int speed_width = MAX(speed ? (int)strlen(speed) : 0, MIN_SPEED_WIDTH);
    int width = CLAMP(screen_columns(STDERR_FILENO) - TEXT_WIDTH - speed_width, 4, MAX_BAR_WIDTH);
    g_autofree char *filled = g_strnfill((gsize)(CLAMP(percent, 0, 100) * width / 100), '#');
    g_autofree char *line = g_strdup_printf("%.28s [%-*s] %5.1f%% %s", label, width, filled,
                                            percent, speed ? speed : "");
    g_autofree char *coarse_line = g_strdup_printf("%s: %d%%", label, (int)percent / 10 * 10);
    if (screen_supports_escapes(STDERR_FILENO))
        draw(line);
    else
        print_if_changed(coarse_line);
}

void progress_bar_draw_wait(const char *label, const char *reason, gint64 started_us)
{
    if (!is_foreground_terminal())
        return;
    int seconds = (int)((g_get_monotonic_time() - started_us) / G_TIME_SPAN_SECOND);
    g_autofree char *text = g_strconcat(label ? label : "", label ? ": " : "", reason, NULL);
    g_autofree char *line = g_strdup_printf("[%d:%02d] %s", seconds / 60, seconds % 60, text);
    if (screen_supports_escapes(STDERR_FILENO))
        draw(line);
    else
        print_if_changed(text);
}

void progress_bar_clear(void)
{
    if (drawn)
        (void)fputs(ERASE_LINE, stderr);
    g_clear_pointer(&drawn, g_free);
}
