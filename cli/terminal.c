#include "cli/terminal.h"

#include <stdio.h>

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
    g_ptr_array_add(table->pdata[table->len - 1],
                    text_printable(text_is_empty(text) ? "-" : text, ""));
}

void table_print(const Table *table, const char *indent)
{
    g_autoptr(GArray) widths = g_array_new(FALSE, TRUE, sizeof(glong));
    for (guint i = 0; i < table->len; i++) {
        const GPtrArray *row = table->pdata[i];
        g_array_set_size(widths, MAX(widths->len, row->len));
        for (guint j = 0; j < row->len; j++)
            g_array_index(widths, glong, j) =
                MAX(g_array_index(widths, glong, j), g_utf8_strlen(row->pdata[j], -1));
    }
    for (guint i = 0; i < table->len; i++) {
        const GPtrArray *row = table->pdata[i];
        printf("%s", indent);
        for (guint j = 0; j < row->len; j++) {
            glong gap = g_array_index(widths, glong, j) - g_utf8_strlen(row->pdata[j], -1) + 3;
            printf("%s%*s", (char *)row->pdata[j], j + 1 < row->len ? (int)gap : 0, "");
        }
        printf("\n");
    }
}
