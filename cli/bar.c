#include "cli/bar.h"

#include <stdio.h>
#include <unistd.h>

#include "api/object.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

enum {
    WIDTH = 24,
};

static gboolean is_drawn;

void bar_draw(const char *label, double percent, const char *speed)
{
    if (!isatty(STDERR_FILENO))
        return;
    g_autofree char *filled = g_strnfill((gsize)(CLAMP(percent, 0, 100) * WIDTH / 100), '#');
    g_autofree char *line = g_strdup_printf("%.28s [%-*s] %5.1f%% %.12s", label, WIDTH, filled,
                                            percent, speed ? speed : "");
    g_autofree char *printable = text_printable(line, "");
    (void)fprintf(stderr, ERASE_LINE "%s", printable);
    is_drawn = TRUE;
}

void bar_draw_object(const json_t *object)
{
    const char *progress = json_text_at(object, "status.progress");
    if (progress && !g_str_equal(progress, "100%"))
        bar_draw(object_name(object), g_ascii_strtod(progress, NULL),
                 json_text_at(object, "status.downloadSpeed.current"));
    else
        bar_clear();
}

void bar_clear(void)
{
    if (is_drawn)
        (void)fputs(ERASE_LINE, stderr);
    is_drawn = FALSE;
}
