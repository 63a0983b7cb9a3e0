#include "api/columns.h"

#include "api/unstructured.h"
#include "base/clock.h"
#include "base/text.h"

#define META_API_VERSION "meta.k8s.io/v1"

GArray *columns_of(const Kind *kind)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(Column));
    Column age = { "AGE", "metadata.creationTimestamp", .is_age = TRUE }, message = { 0 };
    size_t i;
    json_t *entry;
    json_array_foreach (json_at(kind_schema(kind, NULL), "x-columns"), i, entry) {
        Column column = { json_text_at(entry, "name"), json_text_at(entry, "path"),
                          json_is_true(json_at(entry, "wide")),
                          json_is_true(json_at(entry, "age")) };
        if (g_str_equal(column.name, "MESSAGE"))
            message = column;
        else
            g_array_append_val(columns, column);
        if (column.is_age && !column.wide)
            age.name = NULL;
    }
    if (age.name)
        g_array_append_val(columns, age);
    if (message.name)
        g_array_append_val(columns, message);
    return columns;
}

char *column_age(const char *timestamp)
{
    static const struct {
        gint64 seconds;
        char unit;
    } units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };
    if (!clock_parse(timestamp))
        return NULL;
    gint64 age_s = MAX(clock_now_s() - clock_parse(timestamp), 0);
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(units) && age_s < 2 * units[i].seconds)
        i++;
    return g_strdup_printf("%" G_GINT64_FORMAT "%c", age_s / units[i].seconds, units[i].unit);
}

char *column_text(const Column *column, const json_t *object)
{
    json_t *value = json_at(object, column->path);
    if (column->is_age)
        return column_age(json_string_value(value));
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    return value ? json_print(value) : NULL;
}

static json_t *define_column(const char *name, const char *path, const char *format, gboolean wide)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:i}", "name", name, "type", "string", "format", format,
                     "description", path, "priority", wide);
}

json_t *columns_row(const GArray *columns, json_t *object, const char *include)
{
    json_t *cells = json_pack("[s]", unstructured_display_name(object));
    for (guint i = 0; i < columns->len; i++) {
        g_autofree char *text = column_text(&g_array_index(columns, Column, i), object);
        /* kubectl passes most control characters on to the terminal. */
        g_autofree char *printable = text_printable(text_is_empty(text) ? "<none>" : text, "");
        json_array_append_new(cells, json_string(printable));
    }
    json_t *row = json_pack("{s:o}", "cells", cells);
    if (g_strcmp0(include, "Object") == 0)
        json_put(row, "object", json_incref(object));
    else if (g_strcmp0(include, "None") != 0)
        json_put(row, "object",
                 json_pack("{s:s, s:s, s:O}", "apiVersion", META_API_VERSION, "kind",
                           "PartialObjectMetadata", "metadata", json_at(object, "metadata")));
    return row;
}

json_t *columns_table(const Kind *kind, const json_t *objects, gint64 revision, const char *include)
{
    g_autoptr(GArray) columns = columns_of(kind);
    json_t *definitions = json_pack("[o]", define_column("Name", "metadata.name", "name", FALSE));
    for (guint i = 0; i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        json_array_append_new(definitions,
                              define_column(column->name, column->path, "", column->wide));
    }
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(objects); i++)
        json_array_append_new(rows, columns_row(columns, json_array_get(objects, i), include));
    json_t *table = json_pack("{s:s, s:s, s:o, s:o}", "apiVersion", META_API_VERSION, "kind",
                              "Table", "columnDefinitions", definitions, "rows", rows);
    unstructured_set_version(table, revision);
    return table;
}
