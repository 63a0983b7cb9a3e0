#include "cli/output.h"

#include <stdio.h>

#include "api/object.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/yaml_print.h"

gboolean output_parse(const char *name, Output *output)
{
    static const char *const names[] = { "", "wide", "name", "json", "yaml", NULL };
    int index = text_index(names, name ? name : "");
    if (index < 0)
        say_usage("-o takes json, yaml, wide or name, not \"%s\"", name);
    else
        *output = (Output)index;
    return index >= 0;
}

char *output_age(const char *timestamp)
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

typedef struct {
    gboolean wide;
    gboolean with_namespace;
    gboolean with_kind;
} Layout;

/* With no `object`, it adds the heading. A message is long, so the age goes before it. */
static void add_row(Table *table, const Kind *kind, const json_t *object, Layout layout)
{
    g_autofree char *label = object ? object_label(object) : NULL;
    g_autofree char *age = output_age(json_text_at(object, "metadata.creationTimestamp"));
    g_autofree char *message = NULL;
    table_add_row(table);
    if (layout.with_namespace && kind->namespaced)
        table_add_cell(table, object ? object_namespace(object) : "NAMESPACE");
    table_add_cell(table, !object ? "NAME" : layout.with_kind ? label : object_name(object));

    size_t i;
    json_t *column;
    json_array_foreach (json_at(kind_schema(kind, NULL), "x-columns"), i, column) {
        if (json_at(column, "wide") && !layout.wide)
            continue;
        json_t *value =
            object ? json_at(object, json_text_at(column, "path")) : json_at(column, "name");
        g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                : value               ? json_print(value)
                                                      : g_strdup("");
        if (!message && json_text_is(column, "name", "MESSAGE"))
            message = g_steal_pointer(&text);
        else
            table_add_cell(table, text);
    }
    table_add_cell(table, object ? age : "AGE");
    if (message)
        table_add_cell(table, message);
}

static void print_tables(const json_t *objects, Layout layout)
{
    size_t count = json_array_size(objects);
    for (size_t i = 1; i < count; i++)
        layout.with_kind |=
            !json_same_at(json_array_get(objects, 0), json_array_get(objects, i), "kind");
    for (size_t i = 0; i < count;) {
        const Kind *kind = object_kind(json_array_get(objects, i));
        g_autoptr(Table) table = table_new();
        printf("%s", i ? "\n" : "");
        add_row(table, kind, NULL, layout);
        for (; i < count && object_kind(json_array_get(objects, i)) == kind; i++)
            add_row(table, kind, json_array_get(objects, i), layout);
        table_print(table, "");
    }
}

void output_print_value(Output output, json_t *value)
{
    if (output == OUTPUT_YAML) {
        yaml_print(value);
        return;
    }
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    printf("\n");
}

void output_print(Output output, json_t *objects, gboolean single, gboolean with_namespace)
{
    g_autoptr(json_t) whole =
        single ? json_incref(json_array_get(objects, 0))
               : json_pack("{s:s, s:s, s:O}", "apiVersion", "v1", "kind", "List", "items", objects);
    if ((output == OUTPUT_YAML || output == OUTPUT_JSON) && whole) {
        output_print_value(output, whole);
    } else if (output == OUTPUT_NAME) {
        for (size_t i = 0; i < json_array_size(objects); i++) {
            g_autofree char *label = object_label(json_array_get(objects, i));
            print_line("%s", label);
        }
    } else {
        print_tables(objects, (Layout){ output == OUTPUT_WIDE, with_namespace });
    }
}
