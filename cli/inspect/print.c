/* Prints the host and object reports as human-readable text. */
#include <stdio.h>

#include "api/columns.h"
#include "api/quantity.h"
#include "base/text.h"
#include "cli/inspect/inspect.h"
#include "cli/output/terminal.h"
#include "model/resources.h"

#define INDENT "  "

static void print_title(const char *title)
{
    printf("\n");
    print_coloured_line(COLOUR_BOLD, "%s", title);
}

static void add_cells(Table *table, Colour colour, const char *const *texts)
{
    table_add_row(table);
    for (; *texts; texts++)
        table_add_coloured_cell(table, colour, *texts);
}

static void add_field(Table *table, const char *name, Colour colour, const char *text)
{
    if (!text)
        return;
    table_add_row(table);
    table_add_coloured_cell(table, COLOUR_BOLD, name);
    table_add_coloured_cell(table, colour, text);
}

static void add_caveats(Table *table, const TextList *caveats)
{
    list_foreach (caveat, caveats)
        add_field(table, "Note:", COLOUR_WARNING, *caveat);
}

static Colour colour_of(const Verdict *verdict)
{
    return verdict->health == HEALTH_GOOD  ? COLOUR_GOOD
           : verdict->health == HEALTH_BAD ? COLOUR_BAD
                                           : COLOUR_WARNING;
}

/* Returns a label such as "vm/NAME", which is short and which `dvpnode inspect` accepts. */
static char *label_of(const char *kind, const char *namespace, const char *name,
                      const char *default_namespace)
{
    const char *short_name = OR_EMPTY(kind_by_name(kind))->short_name;
    g_autofree char *word = g_ascii_strdown(short_name ? short_name : kind, -1);
    gboolean in_other_namespace = namespace && !text_equal(namespace, default_namespace);
    return g_strconcat(word, "/", name, in_other_namespace ? " -n " : NULL, namespace, NULL);
}

static void print_checks(const HostCheckList *checks)
{
    static const struct {
        const char *word;
        Colour colour;
    } labels[CHECK_RESULT_COUNT] = {
        [CHECK_RESULT_OK] = { "ok", COLOUR_GOOD },
        [CHECK_RESULT_SKIPPED] = { "-", COLOUR_DIM },
        [CHECK_RESULT_WARNING] = { "WARN", COLOUR_WARNING },
        [CHECK_RESULT_FAILED] = { "FAIL", COLOUR_BAD },
    };
    g_autoptr(Table) table = table_new();
    list_foreach (check, checks) {
        table_add_row(table);
        table_add_coloured_cell(table, labels[check->status].colour, labels[check->status].word);
        table_add_cell(table, check->name);
        table_add_cell(table, check->message);
        if (check->fix && check->status != CHECK_RESULT_SKIPPED)
            add_cells(table, COLOUR_BOLD,
                      (const char *[]){ " ", "  to fix it:", check->fix, NULL });
    }
    table_print(table, "");
}

static char *format_amount(const char *resource, const char *amount)
{
    gboolean is_size = g_str_equal(resource, "memory") || g_str_has_prefix(resource, "hugepages");
    return is_size && amount ? quantity_format_roughly(quantity_bytes(amount)) : g_strdup(amount);
}

static void print_resources(const HostReportResources *resources)
{
    const TextMap *columns[] = { &resources->capacity, &resources->allocatable,
                                 &resources->allocated, &resources->free };
    g_autoptr(Table) table = table_new();
    add_cells(table, COLOUR_NONE,
              (const char *[]){ "RESOURCE", "CAPACITY", "ALLOCATABLE", "ALLOCATED", "FREE", NULL });
    for (Resource each = 0; each < RESOURCE_COUNT; each++) {
        const char *name = resource_key(each);
        if (!map_get(&resources->capacity, name))
            continue;
        table_add_row(table);
        table_add_cell(table, name);
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            g_autofree char *text = format_amount(name, map_get(columns[i], name));
            table_add_cell(table, text);
        }
    }
    table_print(table, "");
}

/* Returns text such as "2 Running, 1 Stopped". */
static char *format_counts(json_t *counts)
{
    GString *text = g_string_new(json_object_size(counts) ? NULL : "none");
    const char *word;
    json_t *count;
    json_object_foreach (counts, word, count)
        g_string_append_printf(text, "%s%d %s", text->len ? ", " : "",
                               (int)json_integer_value(count), word);
    return g_string_free(text, FALSE);
}

static void add_gpus(Table *table, const ReportedGpuList *gpus)
{
    g_autoptr(json_t) models = json_object();
    list_foreach (gpu, gpus) {
        if (!json_object_get(models, gpu->name))
            json_object_set_new(models, gpu->name, json_object());
        json_t *states = json_object_get(models, gpu->name);
        json_put(states, gpu->state, json_integer(json_integer_at(states, gpu->state) + 1));
    }
    const char *model;
    json_t *states;
    json_object_foreach (models, model, states) {
        g_autofree char *counts = format_counts(states);
        g_autofree char *text = g_strconcat(model, ": ", counts, NULL);
        add_field(table, "GPUs:", COLOUR_NONE, text);
    }
    add_field(table, "GPUs:", COLOUR_NONE, gpus->len ? NULL : "none");
}

static gboolean is_instance(const Verdict *verdict)
{
    return text_equal(verdict->kind, kinds[KIND_INSTANCE].name);
}

/* An instance's children are not listed if the instance itself is. */
static gboolean is_covered_by_instance(const Verdict *item, const VerdictList *items)
{
    list_foreach (other, items)
        if (text_equal(other->name, item->instance) && is_instance(other) &&
            text_equal(other->namespace, item->namespace))
            return TRUE;
    return FALSE;
}

static void print_attention(const VerdictList *items)
{
    g_autoptr(Table) table = table_new();
    list_foreach (item, items) {
        if (is_covered_by_instance(item, items))
            continue;
        g_autofree char *label =
            label_of(item->kind, item->namespace, item->name, DEFAULT_NAMESPACE);
        table_add_row(table);
        table_add_cell(table, label);
        table_add_coloured_cell(table, COLOUR_BAD, item->state);
        table_add_remark(table, COLOUR_NONE, item->message);
    }
    print_title(items->len ? "Needs attention; for more, run dvpnode inspect KIND/NAME:"
                           : "No object needs attention.");
    table_print(table, INDENT);
}

void inspect_print_host(const HostReport *report)
{
    print_coloured_line(COLOUR_BOLD, "dvpnode %s on %s", report->version, report->host);
    print_checks(&report->checks);
    printf("\n");
    print_resources(&report->resources);
    printf("\n");
    if (report->storage.items.len) {
        inspect_storage_classes_table(&report->storage);
        printf("\n");
    }
    g_autoptr(Table) table = table_new();
    g_autofree char *machines = format_counts(report->machines);
    add_field(table, "Machines:", COLOUR_NONE, report->has_attention ? machines : "unknown");
    add_gpus(table, &report->gpus.items);
    add_caveats(table, &report->caveats);
    table_print(table, "");
    if (report->has_attention)
        print_attention(&report->attention);
}

static void print_cause(const ObjectReport *report)
{
    const Verdict *cause = report->cause.name ? &report->cause : NULL;
    g_autofree char *label =
        cause ? label_of(cause->kind, cause->namespace, cause->name, report->namespace)
              : label_of(report->kind, NULL, report->name, NULL);
    g_autofree char *text =
        g_strconcat(label, ": ", cause ? cause->message : "nothing is wrong", NULL);
    g_autoptr(Table) table = table_new();
    add_field(table, cause ? "Cause:" : "OK:", cause ? colour_of(cause) : COLOUR_GOOD, text);
    add_field(table, "Next:", COLOUR_NONE, report->cause.tip);
    add_caveats(table, &report->caveats);
    table_print(table, "");
}

/* Returns whether another link of this depth follows under the same parent. */
static gboolean has_next_sibling(const VerdictList *chain, guint index, gint64 depth)
{
    while (++index < chain->len)
        if (chain->items[index].depth <= depth)
            return chain->items[index].depth == depth;
    return FALSE;
}

static void print_chain(const ObjectReport *report)
{
    const VerdictList *chain = &report->chain;
    g_autoptr(Table) table = table_new();
    for (guint i = 0; i < chain->len; i++) {
        const Verdict *link = &chain->items[i], *next = i + 1 < chain->len ? link + 1 : NULL;
        g_autoptr(GString) branch = g_string_new(NULL);
        gint64 depth = link->depth;
        for (gint64 level = 1; level < depth; level++)
            g_string_append(branch, has_next_sibling(chain, i, level) ? "│ " : "  ");
        g_autofree char *label =
            label_of(link->kind, link->namespace, link->name, report->namespace);
        g_string_append(branch, !depth ? "" : has_next_sibling(chain, i, depth) ? "├ " : "└ ");
        table_add_row(table);
        table_add_cell(table, g_string_append(branch, label)->str);
        table_add_coloured_cell(table, colour_of(link), link->state);
        if (!is_instance(link) || !next || next->depth <= depth ||
            !text_equal(link->message, next->message))
            table_add_remark(table, COLOUR_NONE, link->message);
    }
    printf("\n");
    table_print(table, "");
}

static void print_users(const ObjectReport *report)
{
    if (!report->used_by.len)
        return;
    g_auto(TextList) labels = { 0 };
    list_foreach (user, &report->used_by) {
        g_autofree char *label =
            label_of(user->kind, user->namespace, user->name,
                     report->namespace ? report->namespace : DEFAULT_NAMESPACE);
        texts_add(&labels, label);
    }
    g_autofree char *text = texts_join(&labels, ", ");
    g_autoptr(Table) table = table_new();
    add_field(table, "Used by:", COLOUR_NONE, text);
    printf("\n");
    table_print(table, "");
}

static void print_comparison(const ComparisonRowList *rows)
{
    if (!rows->len)
        return;
    g_autoptr(Table) table = table_new();
    add_cells(table, COLOUR_NONE, (const char *[]){ "FIELD", "WANTED", "ACTUAL", NULL });
    list_foreach (row, rows) {
        table_add_row(table);
        table_add_cell(table, row->field);
        table_add_cell(table, row->wanted);
        table_add_cell(table, row->actual);
        if (row->actual && !row->matches)
            table_add_coloured_cell(table, COLOUR_WARNING, "differs");
    }
    printf("\n");
    table_print(table, "");
}

static void print_events(const ReportedEventList *events)
{
    g_autoptr(Table) table = table_new();
    list_foreach (event, events) {
        g_autofree char *age = column_age(event->time);
        g_autofree char *label = label_of(event->kind, NULL, event->name, NULL);
        table_add_row(table);
        table_add_cell(table, age);
        table_add_cell(table, label);
        table_add_coloured_cell(
            table, event->type == EVENT_TYPE_WARNING ? COLOUR_WARNING : COLOUR_NONE, event->reason);
        table_add_remark(table, COLOUR_NONE, event->message);
    }
    print_title(events->len ? "Events:" : "Events: none");
    table_print(table, INDENT);
}

static void print_log(const char *name, const ReportedLog *log)
{
    if (!log->has_lines)
        return;
    const char *separator = log->error ? ": " : log->lines.len ? ":" : ": empty";
    g_autofree char *title = g_strconcat(name, separator, log->error, NULL);
    print_title(title);
    list_foreach (line, &log->lines) {
        g_autofree char *text = g_strdelimit(g_strdup(*line), "\t", ' ');
        print_line(INDENT "%s", text);
    }
}

void inspect_print_object(const ObjectReport *report)
{
    print_cause(report);
    print_chain(report);
    print_users(report);
    print_comparison(&report->comparison);
    print_events(&report->events);
    print_log("Serial log", &report->logs.serial);
    print_log("QEMU log", &report->logs.qemu);
}
