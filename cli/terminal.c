#include "cli/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"

G_GNUC_PRINTF(3, 0)
static void write_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(text, "");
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

static void print_coloured(Colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_GOOD] = "32", [COLOUR_WARNING] = "33", [COLOUR_BAD] = "31",
        [COLOUR_DIM] = "2",   [COLOUR_BOLD] = "1",
    };
    if (colour != COLOUR_NONE && isatty(STDOUT_FILENO) && text_is_empty(g_getenv("NO_COLOR")) &&
        g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        printf("\033[%sm%s\033[0m", codes[colour], text);
    else
        printf("%s", text);
}

void print_coloured_line(Colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text, "");
    print_coloured(colour, printable);
    printf("\n");
    (void)fflush(stdout);
}

int terminal_columns(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

typedef struct {
    Colour colour;
    char text[];
} Cell;

Table *table_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

void table_add_row(Table *table)
{
    g_ptr_array_add(table, g_ptr_array_new_with_free_func(g_free));
}

void table_add_cell(Table *table, const char *text)
{
    table_add_coloured_cell(table, COLOUR_NONE, text);
}

void table_add_coloured_cell(Table *table, Colour colour, const char *text)
{
    g_autofree char *printable = text_printable(text_is_empty(text) ? "-" : text, "");
    size_t size = strlen(printable) + 1;
    Cell *cell = g_malloc(sizeof *cell + size);
    cell->colour = colour;
    memcpy(cell->text, printable, size);
    g_ptr_array_add(table->pdata[table->len - 1], cell);
}

void table_print(const Table *table, const char *indent)
{
    g_autoptr(GArray) widths = g_array_new(FALSE, TRUE, sizeof(glong));
    for (guint i = 0; i < table->len; i++) {
        const GPtrArray *row = table->pdata[i];
        g_array_set_size(widths, MAX(widths->len, row->len));
        for (guint j = 0; j < row->len; j++)
            g_array_index(widths, glong, j) = MAX(g_array_index(widths, glong, j),
                                                  g_utf8_strlen(((Cell *)row->pdata[j])->text, -1));
    }
    for (guint i = 0; i < table->len; i++) {
        const GPtrArray *row = table->pdata[i];
        printf("%s", indent);
        for (guint j = 0; j < row->len; j++) {
            glong gap = g_array_index(widths, glong, j) -
                        g_utf8_strlen(((Cell *)row->pdata[j])->text, -1) + 3;
            const Cell *cell = row->pdata[j];
            print_coloured(cell->colour, cell->text);
            printf("%*s", j + 1 < row->len ? (int)gap : 0, "");
        }
        printf("\n");
    }
}
