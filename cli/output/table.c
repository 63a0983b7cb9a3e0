#include "cli/output/table.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

enum {
    WIDE_GAP = 3,
    NARROW_GAP = 2,
    CONTINUATION_INDENT = 4,
    /* Text is not truncated or wrapped to less than these widths. */
    MIN_REMARK_WIDTH = 10,
    MIN_PHRASE_WIDTH = 20,
};

typedef struct {
    int width;
    int min; /* The smallest width that truncation may leave. */
} Extent;

typedef struct {
    Colour colour;
    gboolean is_remark;
    Extent extent;
    char text[];
} Cell;

typedef struct {
    int available; /* The terminal's width, minus the indent. */
    int gap;
    GArray *extents;
    const char *indent;
} Layout;

Table *table_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

TableWidths *table_widths_new(void)
{
    return g_array_new(FALSE, TRUE, sizeof(Extent));
}

void table_add_row(Table *table)
{
    g_ptr_array_add(table, g_ptr_array_new_with_free_func(g_free));
}

static GPtrArray *last_row(const Table *table)
{
    return table->pdata[table->len - 1];
}

static Extent wider(Extent a, Extent b)
{
    return (Extent){ MAX(a.width, b.width), MAX(a.min, b.min) };
}

static void add_cell(Table *table, Colour colour, gboolean is_remark, const char *text)
{
    g_autofree char *printable = text_printable(text_is_empty(text) ? "-" : text, "");
    size_t size = strlen(printable) + 1;
    Cell *cell = g_malloc(sizeof *cell + size);
    cell->colour = colour;
    cell->is_remark = is_remark;
    memcpy(cell->text, printable, size);
    int width = screen_width(printable);
    gboolean is_phrase = last_row(table)->len && (is_remark || strchr(printable, ' '));
    int min = is_remark ? MIN_REMARK_WIDTH : MIN_PHRASE_WIDTH;
    cell->extent = (Extent){ width, is_phrase ? MIN(width, min) : width };
    g_ptr_array_add(last_row(table), cell);
}

void table_add_cell(Table *table, const char *text)
{
    add_cell(table, COLOUR_NONE, FALSE, text);
}

void table_add_coloured_cell(Table *table, Colour colour, const char *text)
{
    add_cell(table, colour, FALSE, text);
}

void table_add_remark(Table *table, Colour colour, const char *text)
{
    add_cell(table, colour, TRUE, text);
}

void table_reserve(Table *table, int width)
{
    Cell *cell = last_row(table)->pdata[last_row(table)->len - 1];
    cell->extent = wider(cell->extent, (Extent){ width, width });
}

static void fit(Layout *layout)
{
    Extent *extents = (Extent *)layout->extents->data;
    int last = (int)layout->extents->len - 1, total = 0, min = 0;
    for (int i = 0; i <= last; i++) {
        total += extents[i].width;
        min += extents[i].min;
    }
    if (total + last * WIDE_GAP <= layout->available)
        return;
    layout->gap = NARROW_GAP;
    int spare = layout->available - min - last * NARROW_GAP;
    for (int i = 0; i < last && spare >= 0; i++) {
        extents[i].width = MIN(extents[i].width, extents[i].min + spare);
        spare -= extents[i].width - extents[i].min;
    }
}

static void break_line(const Layout *layout, int at)
{
    printf("\n%s%*s", layout->indent, at, "");
}

/* A word that is wider than the available space is not split. */
static void print_wrapped(const Layout *layout, const Cell *cell, int at)
{
    for (const char *text = cell->text; *text;) {
        size_t length = screen_fit(text, layout->available - at);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        length = space ? (size_t)(space - text) : length + strcspn(text + length, " ");
        g_autofree char *line = g_strndup(text, length);
        screen_print(cell->colour, line);
        text += length + strspn(text + length, " ");
        if (*text)
            break_line(layout, at);
    }
}

/* Returns the width that a row's last cell needs in order to start on the current line. */
static int last_cell_min_width(const Cell *cell)
{
    int width = screen_width(cell->text);
    if (cell->is_remark)
        return MIN(width, MIN_REMARK_WIDTH);
    int min = MIN(width, MIN_PHRASE_WIDTH);
    g_auto(GStrv) words = g_strsplit(cell->text, " ", -1);
    for (char **word = words; *word; word++)
        min = MAX(min, screen_width(*word));
    return min;
}

static void print_row(const Layout *layout, const GPtrArray *row)
{
    int at = 0, padding = 0;
    printf("%s", layout->indent);
    for (guint i = 0; i < row->len; i++) {
        const Cell *cell = row->pdata[i];
        gboolean is_last = i + 1 == row->len;
        int width = g_array_index(layout->extents, Extent, i).width;
        if (i && at + (is_last ? last_cell_min_width(cell) : width) > layout->available)
            break_line(layout, at = CONTINUATION_INDENT);
        else
            printf("%*s", padding, "");

        if (is_last && !cell->is_remark) {
            print_wrapped(layout, cell, at);
        } else {
            g_autofree char *text =
                screen_truncate(cell->text, is_last ? layout->available - at : width);
            screen_print(cell->colour, text);
            padding = width - screen_width(text) + layout->gap;
            at += width + layout->gap;
        }
    }
    printf("\n");
}

static void measure(const Table *table, TableWidths *widths)
{
    for (guint i = 0; i < table->len; i++) {
        const GPtrArray *row = table->pdata[i];
        g_array_set_size(widths, MAX(widths->len, row->len));
        for (guint j = 0; j < row->len; j++) {
            Extent *column = &g_array_index(widths, Extent, j);
            *column = wider(*column, ((const Cell *)row->pdata[j])->extent);
        }
    }
}

static void print_rows(const Table *table, TableWidths *widths, const char *indent, int gap)
{
    measure(table, widths);
    int columns = screen_columns(STDOUT_FILENO);
    g_autoptr(GArray) extents = g_array_copy(widths);
    Layout layout = { columns ? columns - screen_width(indent) : G_MAXINT, gap, extents, indent };
    fit(&layout);
    for (guint i = 0; i < table->len; i++)
        print_row(&layout, table->pdata[i]);
    (void)fflush(stdout);
}

void table_print(const Table *table, const char *indent)
{
    g_autoptr(TableWidths) widths = table_widths_new();
    print_rows(table, widths, indent, WIDE_GAP);
}

void table_flush(Table *table, TableWidths *widths)
{
    /* A long message that comes later must not change the gaps. */
    print_rows(table, widths, "", isatty(STDOUT_FILENO) ? NARROW_GAP : WIDE_GAP);
    g_ptr_array_set_size(table, 0);
}
