#include "cli/output/output.h"

#include <stdio.h>

#include "api/columns.h"
#include "api/unstructured.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/output/rows.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_print.h"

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

static void print_tables(const json_t *objects, RowStyle style)
{
    size_t count = json_array_size(objects);
    for (size_t i = 1; i < count; i++)
        style.with_kind |= unstructured_kind(json_array_get(objects, 0)) !=
                           unstructured_kind(json_array_get(objects, i));
    for (size_t i = 0; i < count;) {
        const Kind *kind = unstructured_kind(json_array_get(objects, i));
        g_autoptr(Table) table = table_new();
        printf("%s", i ? "\n" : "");
        rows_add_heading(table, kind, style);
        for (; i < count && unstructured_kind(json_array_get(objects, i)) == kind; i++)
            rows_add(table, json_array_get(objects, i), style);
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
    g_autoptr(json_t) document =
        single ? json_incref(json_array_get(objects, 0))
               : json_pack("{s:s, s:s, s:O}", "apiVersion", "v1", "kind", "List", "items", objects);
    if ((output == OUTPUT_YAML || output == OUTPUT_JSON) && document) {
        output_print_value(output, document);
    } else if (output == OUTPUT_NAME) {
        for (size_t i = 0; i < json_array_size(objects); i++) {
            g_autofree char *label = unstructured_label(json_array_get(objects, i));
            print_line("%s", label);
        }
    } else {
        print_tables(objects, (RowStyle){ output == OUTPUT_WIDE, with_namespace });
    }
}

void output_print_effects(const json_t *object)
{
    g_auto(EffectList) effects = { 0 };
    typed_from_json(&effects, json_at(object, "status.forecast"));
    list_foreach (effect, &effects) {
        g_autofree char *label =
            kind_label(effect->kind ? effect->kind : &kinds[KIND_VM], effect->name);
        print_line("  %s in %s %s", label, effect->namespace, effect->message);
    }
}

static int compare_events(gconstpointer a, gconstpointer b)
{
    const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
    gint64 difference = clock_parse(json_text_at(first, "lastTimestamp")) -
                        clock_parse(json_text_at(second, "lastTimestamp"));
    if (!difference)
        difference = unstructured_version(first) - unstructured_version(second);
    return (difference > 0) - (difference < 0);
}

void output_sort_events(json_t *objects)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object)
        if (unstructured_kind(object)->id == KIND_EVENT)
            g_ptr_array_add(events, json_incref(object));
    g_ptr_array_sort(events, compare_events);
    guint next = 0;
    json_array_foreach (objects, i, object)
        if (unstructured_kind(object)->id == KIND_EVENT)
            json_array_set_new(objects, i, events->pdata[next++]);
}
