#include "cli/output/rows.h"

#include "api/columns.h"
#include "api/unstructured.h"
#include "base/text.h"

// clang-format off
static const struct {
    Colour colour;
    const char *const *words;
} colours[] = {
    { COLOUR_GOOD, (const char *const[]){ "Running", "Ready", "Completed", "Attached", "Bound", NULL } },
    { COLOUR_BAD, (const char *const[]){ "Failed", "Degraded", "PVCLost", "ImageLost", "Warning", NULL } },
    { COLOUR_DIM, (const char *const[]){ "Stopped", "Superseded", "Fenced", NULL } },
    { COLOUR_NONE, (const char *const[]){ "Normal", NULL } },
};

static const struct {
    const char *column;
    const char *typical_widest;
} reserved_widths[] = {
    { "PHASE", "Provisioning" }, { "ADDRESS", "10.200.200.200" }, { "AGE", "119m" },
    { "REASON", "WaitingForAddress" }, { "TYPE", "Warning" }, { "OBJECT", "instance/worker-10" },
};
// clang-format on

/* A phase that is not in `colours` is transitional, and gets the warning colour. */
static Colour colour_of(const Kind *kind, const Column *column, const char *text)
{
    if (!text || !g_str_equal(column->name, kind->id == KIND_EVENT ? "TYPE" : "PHASE"))
        return COLOUR_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++)
        if (text_index(colours[i].words, text) >= 0)
            return colours[i].colour;
    return COLOUR_WARNING;
}

/* An Event's involved object takes a single column, as KIND/NAME, which commands accept. */
static GArray *choose_columns(const Kind *kind, RowStyle style)
{
    GArray *columns = columns_of(kind);
    for (guint i = columns->len; i-- > 0;) {
        const Column *column = &g_array_index(columns, Column, i);
        if ((column->wide && !style.wide) || g_str_equal(column->path, "involvedObject.kind"))
            g_array_remove_index(columns, i);
    }
    return columns;
}

static char *text_of(const Column *column, const json_t *object)
{
    json_t *subject = json_at(object, "involvedObject");
    const Kind *kind =
        g_str_equal(column->path, "involvedObject.name") ? unstructured_kind(subject) : NULL;
    const char *name = json_text_at(subject, "name");
    if (!kind || !name)
        return column_text(column, object);
    return kind->short_name ? g_strconcat(kind->short_name, "/", name, NULL)
                            : kind_label(kind, name);
}

/* An Event's own name is generated, and of little use. */
static gboolean shows_name(const Kind *kind, RowStyle style)
{
    return kind->id != KIND_EVENT || style.wide;
}

/* In a watch, consecutive rows often differ only at the end of the message. */
static gboolean keeps_message_whole(const Kind *kind, RowStyle style)
{
    return style.wide || style.is_watched || kind->id == KIND_EVENT;
}

void rows_add_heading(Table *table, const Kind *kind, RowStyle style)
{
    table_add_row(table);
    if (style.with_change) {
        table_add_coloured_cell(table, COLOUR_BOLD, "EVENT");
        table_reserve(table, (int)strlen("MODIFIED"));
    }
    if (style.with_namespace && kind->namespaced)
        table_add_coloured_cell(table, COLOUR_BOLD, "NAMESPACE");
    if (shows_name(kind, style))
        table_add_coloured_cell(table, COLOUR_BOLD, "NAME");
    g_autoptr(GArray) columns = choose_columns(kind, style);
    for (guint i = 0; i < columns->len; i++) {
        const char *name = g_array_index(columns, Column, i).name;
        table_add_coloured_cell(table, COLOUR_BOLD, name);
        for (size_t j = 0; style.is_watched && j < G_N_ELEMENTS(reserved_widths); j++)
            if (g_str_equal(reserved_widths[j].column, name))
                table_reserve(table, (int)strlen(reserved_widths[j].typical_widest));
    }
}

void rows_add(Table *table, const json_t *object, RowStyle style)
{
    const Kind *kind = unstructured_kind(object);
    g_autofree char *label = unstructured_label(object);
    gboolean is_deleted = g_strcmp0(style.change, "DELETED") == 0;
    table_add_row(table);
    if (style.with_change)
        table_add_cell(table, style.change);
    if (style.with_namespace && kind->namespaced)
        table_add_cell(table, unstructured_namespace(object));
    if (shows_name(kind, style))
        table_add_cell(table, style.with_kind ? label : unstructured_name(object));
    /* Showing the last state would suggest that the object still exists. */
    if (is_deleted && !style.with_change) {
        table_add_remark(table, COLOUR_DIM, "Deleted");
        return;
    }

    g_autoptr(GArray) columns = choose_columns(kind, style);
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        g_autofree char *text = text_of(column, object);
        if (g_str_equal(column->name, "MESSAGE") && !keeps_message_whole(kind, style))
            table_add_remark(table, COLOUR_NONE, text);
        else
            table_add_coloured_cell(table, colour_of(kind, column, text), text);
    }
}

gboolean rows_are_equal(const json_t *before, const json_t *after, RowStyle style)
{
    g_autoptr(GArray) columns = choose_columns(unstructured_kind(after), style);
    for (guint i = 0; i < columns->len; i++)
        if (!json_same_at(before, after, g_array_index(columns, Column, i).path))
            return FALSE;
    return TRUE;
}
