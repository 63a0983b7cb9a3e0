#include "cli/output/screen.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define ELLIPSIS "..."

enum {
    /* A serial terminal reports no size. */
    DEFAULT_COLUMNS = 80,
};

int screen_columns(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
}

gboolean screen_supports_escapes(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void screen_print(Colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_GOOD] = "32", [COLOUR_WARNING] = "33", [COLOUR_BAD] = "31",
        [COLOUR_DIM] = "2",   [COLOUR_BOLD] = "1",
    };
    if (colour != COLOUR_NONE && text_is_empty(g_getenv("NO_COLOR")) &&
        screen_supports_escapes(STDOUT_FILENO))
        printf("\033[%sm%s\033[0m", codes[colour], text);
    else
        printf("%s", text);
}

static int first_char_width(const char *text)
{
    gunichar c = g_utf8_get_char(text);
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

int screen_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += first_char_width(text);
    return width;
}

size_t screen_fit(const char *text, int columns)
{
    const char *end = text;
    for (; *end && first_char_width(end) <= columns; end = g_utf8_next_char(end))
        columns -= first_char_width(end);
    return (size_t)(end - text);
}

char *screen_truncate(const char *text, int columns)
{
    if (screen_width(text) <= columns)
        return g_strdup(text);
    return g_strdup_printf("%.*s" ELLIPSIS, (int)screen_fit(text, columns - (int)strlen(ELLIPSIS)),
                           text);
}
