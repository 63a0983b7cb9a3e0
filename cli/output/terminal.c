#include "cli/output/terminal.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output/progress_bar.h"

G_GNUC_PRINTF(3, 0)
static void write_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(text, "");
    progress_bar_clear();
    (void)fprintf(stream, "%s%s\n", prefix, printable);
    (void)fflush(stream);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stderr, "", format, arguments);
    va_end(arguments);
}

int say_failure(const GError *error)
{
    say("error: %s", error->message);
    return EXIT_FAILURE;
}

int say_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stderr, "error: ", format, arguments);
    va_end(arguments);
    say("See: %s --help", g_get_prgname());
    return EXIT_USAGE;
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, "", format, arguments);
    va_end(arguments);
}

void print_coloured_line(Colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text, "");
    screen_print(colour, printable);
    printf("\n");
    (void)fflush(stdout);
}

int terminal_columns(void)
{
    return screen_columns(STDOUT_FILENO);
}
