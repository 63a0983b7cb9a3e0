/* Prints the host and object reports as human-readable text. */
#include <stdio.h>

#include "api/columns.h"
#include "api/quantity.h"
#include "base/text.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/verdict.h"
#include "cli/output/terminal.h"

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

static void add_caveats(Table *table, const json_t *report)
{
    size_t i;
    json_t *caveat;
    json_array_foreach (json_at(report, "caveats"), i, caveat)
        add_field(table, "Note:", COLOUR_WARNING, json_string_value(caveat));
}

static Colour colour_of(const json_t *verdict)
{
    return json_text_is(verdict, "health", HEALTH_GOOD)  ? COLOUR_GOOD
           : json_text_is(verdict, "health", HEALTH_BAD) ? COLOUR_BAD
                                                         : COLOUR_WARNING;
}

/* Returns a label such as "vm/NAME", which is short and which `dvpnode inspect` accepts. */
static char *label_of(const json_t *item, const char *default_namespace)
{
    const Kind *kind = object_kind(item);
    const char *namespace = json_text_at(item, "namespace");
    g_autofree char *word = g_ascii_strdown(
        kind && kind->short_name ? kind->short_name : json_text_at(item, "kind"), -1);
    gboolean in_other_namespace = namespace && g_strcmp0(namespace, default_namespace) != 0;
    return g_strconcat(word, "/", json_text_at(item, "name"), in_other_namespace ? " -n " : NULL,
                       namespace, NULL);
}

static void print_checks(const json_t *checks)
{
    static const char *const statuses[] = { "ok", "skipped", "warning", "failed", NULL };
    static const struct {
        const char *word;
        Colour colour;
    } labels[] = { { "ok", COLOUR_GOOD },
                   { "-", COLOUR_DIM },
                   { "WARN", COLOUR_WARNING },
                   { "FAIL", COLOUR_BAD } };
    g_autoptr(Table) table = table_new();
    size_t i;
    json_t *check;
    json_array_foreach (checks, i, check) {
        int status = text_index(statuses, json_text_at(check, "status"));
        table_add_row(table);
        table_add_coloured_cell(table, labels[status].colour, labels[status].word);
        table_add_cell(table, json_text_at(check, "name"));
        table_add_cell(table, json_text_at(check, "message"));
        if (json_at(check, "fix") && !json_text_is(check, "status", "skipped"))
            add_cells(table, COLOUR_BOLD,
                      (const char *[]){ " ", "  to fix it:", json_text_at(check, "fix"), NULL });
    }
    table_print(table, "");
}

static char *format_amount(const char *resource, const char *amount)
{
    gboolean is_size = g_str_equal(resource, "memory") || g_str_has_prefix(resource, "hugepages");
    return is_size && amount ? quantity_format_roughly(quantity_bytes(amount)) : g_strdup(amount);
}

static void print_resources(const json_t *resources)
{
    static const char *const fields[] = { "capacity", "allocatable", "allocated", "free" };
    g_autoptr(Table) table = table_new();
    add_cells(table, COLOUR_NONE,
              (const char *[]){ "RESOURCE", "CAPACITY", "ALLOCATABLE", "ALLOCATED", "FREE", NULL });
    const char *name;
    json_t *capacity;
    json_object_foreach (json_at(resources, "capacity"), name, capacity) {
        if (g_str_equal(name, "gpus"))
            continue;
        table_add_row(table);
        table_add_cell(table, name);
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            json_t *amount = json_object_get(json_at(resources, fields[i]), name);
            g_autofree char *text = format_amount(name, json_string_value(amount));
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

static void add_gpus(Table *table, const json_t *gpus)
{
    g_autoptr(json_t) models = json_object();
    size_t i;
    json_t *item;
    json_array_foreach (gpus, i, item) {
        const char *model = json_text_at(item, "name"), *state = json_text_at(item, "state");
        if (!json_object_get(models, model))
            json_object_set_new(models, model, json_object());
        json_t *states = json_object_get(models, model);
        json_put(states, state, json_integer(json_integer_at(states, state) + 1));
    }
    const char *model;
    json_object_foreach (models, model, item) {
        g_autofree char *counts = format_counts(item);
        g_autofree char *text = g_strconcat(model, ": ", counts, NULL);
        add_field(table, "GPUs:", COLOUR_NONE, text);
    }
    add_field(table, "GPUs:", COLOUR_NONE, i ? NULL : "none");
}

/* An instance's children are not listed if the instance itself is. */
static gboolean is_covered_by_instance(const json_t *item, const json_t *items)
{
    size_t i;
    json_t *other;
    json_array_foreach (json_at(item, "instance") ? items : NULL, i, other)
        if (json_text_is(other, "kind", kinds[KIND_INSTANCE].name) &&
            json_same_at(item, other, "namespace") &&
            json_text_is(other, "name", json_text_at(item, "instance")))
            return TRUE;
    return FALSE;
}

static void print_attention(const json_t *items)
{
    g_autoptr(Table) table = table_new();
    size_t i;
    json_t *item;
    json_array_foreach (items, i, item) {
        if (is_covered_by_instance(item, items))
            continue;
        g_autofree char *label = label_of(item, DEFAULT_NAMESPACE);
        table_add_row(table);
        table_add_cell(table, label);
        table_add_coloured_cell(table, COLOUR_BAD, json_text_at(item, "state"));
        table_add_remark(table, COLOUR_NONE, json_text_at(item, "message"));
    }
    print_title(i ? "Needs attention; for more, run dvpnode inspect KIND/NAME:"
                  : "No object needs attention.");
    table_print(table, INDENT);
}

void inspect_print_host(const json_t *report)
{
    print_coloured_line(COLOUR_BOLD, "dvpnode %s on %s", json_text_at(report, "version"),
                        json_text_at(report, "host"));
    print_checks(json_at(report, "checks"));
    printf("\n");
    print_resources(json_at(report, "resources"));
    printf("\n");
    if (json_array_size(json_at(report, "storage.items"))) {
        inspect_storage_classes_table(json_at(report, "storage"));
        printf("\n");
    }
    g_autoptr(Table) table = table_new();
    g_autofree char *machines = format_counts(json_at(report, "machines"));
    gboolean knows_objects = json_is_array(json_at(report, "attention"));
    add_field(table, "Machines:", COLOUR_NONE, knows_objects ? machines : "unknown");
    add_gpus(table, json_at(report, "gpus.items"));
    add_caveats(table, report);
    table_print(table, "");
    if (knows_objects)
        print_attention(json_at(report, "attention"));
}

static void print_cause(const json_t *report)
{
    const char *namespace = json_text_at(report, "namespace");
    json_t *cause = json_is_object(json_at(report, "cause")) ? json_at(report, "cause") : NULL;
    g_autofree char *label = label_of(cause ? cause : report, namespace);
    g_autofree char *text =
        g_strconcat(label, ": ", cause ? json_text_at(cause, "message") : "nothing is wrong", NULL);
    g_autoptr(Table) table = table_new();
    add_field(table, cause ? "Cause:" : "OK:", cause ? colour_of(cause) : COLOUR_GOOD, text);
    add_field(table, "Next:", COLOUR_NONE, json_text_at(cause, "tip"));
    add_caveats(table, report);
    table_print(table, "");
}

/* Returns whether another link of this depth follows under the same parent. */
static gboolean has_next_sibling(const json_t *chain, size_t index, gint64 depth)
{
    while (json_integer_at(json_array_get(chain, ++index), "depth") > depth)
        continue;
    return json_integer_at(json_array_get(chain, index), "depth") == depth;
}

static void print_chain(const json_t *report)
{
    json_t *chain = json_at(report, "chain"), *link;
    g_autoptr(Table) table = table_new();
    size_t i;
    json_array_foreach (chain, i, link) {
        g_autoptr(GString) branch = g_string_new(NULL);
        gint64 depth = json_integer_at(link, "depth");
        for (gint64 level = 1; level < depth; level++)
            g_string_append(branch, has_next_sibling(chain, i, level) ? "│ " : "  ");
        g_autofree char *label = label_of(link, json_text_at(report, "namespace"));
        g_string_append(branch, !depth ? "" : has_next_sibling(chain, i, depth) ? "├ " : "└ ");
        table_add_row(table);
        table_add_cell(table, g_string_append(branch, label)->str);
        table_add_coloured_cell(table, colour_of(link), json_text_at(link, "state"));
        const json_t *next = json_array_get(chain, i + 1);
        if (!json_text_is(link, "kind", kinds[KIND_INSTANCE].name) ||
            json_integer_at(next, "depth") <= depth || !json_same_at(link, next, "message"))
            table_add_remark(table, COLOUR_NONE, json_text_at(link, "message"));
    }
    printf("\n");
    table_print(table, "");
}

static void print_users(const json_t *report)
{
    g_autoptr(json_t) labels = json_array();
    size_t i;
    json_t *user;
    json_array_foreach (json_at(report, "usedBy"), i, user) {
        const char *namespace = json_text_at(report, "namespace");
        g_autofree char *label = label_of(user, namespace ? namespace : DEFAULT_NAMESPACE);
        json_array_append_new(labels, json_string(label));
    }
    g_autofree char *text = i ? json_join_texts(labels, ", ") : NULL;
    g_autoptr(Table) table = table_new();
    add_field(table, "Used by:", COLOUR_NONE, text);
    printf("%s", i ? "\n" : "");
    table_print(table, "");
}

static void print_comparison(const json_t *rows)
{
    if (!json_array_size(rows))
        return;
    g_autoptr(Table) table = table_new();
    add_cells(table, COLOUR_NONE, (const char *[]){ "FIELD", "WANTED", "ACTUAL", NULL });
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row) {
        const char *actual = json_text_at(row, "actual");
        table_add_row(table);
        table_add_cell(table, json_text_at(row, "field"));
        table_add_cell(table, json_text_at(row, "wanted"));
        table_add_cell(table, actual);
        if (actual && !json_is_true(json_at(row, "matches")))
            table_add_coloured_cell(table, COLOUR_WARNING, "differs");
    }
    printf("\n");
    table_print(table, "");
}

static void print_events(const json_t *events)
{
    g_autoptr(Table) table = table_new();
    size_t i;
    json_t *event;
    json_array_foreach (events, i, event) {
        g_autofree char *age = column_age(json_text_at(event, "time"));
        g_autofree char *label = label_of(event, NULL);
        table_add_row(table);
        table_add_cell(table, age);
        table_add_cell(table, label);
        table_add_coloured_cell(
            table, json_text_is(event, "type", "Warning") ? COLOUR_WARNING : COLOUR_NONE,
            json_text_at(event, "reason"));
        table_add_remark(table, COLOUR_NONE, json_text_at(event, "message"));
    }
    print_title(i ? "Events:" : "Events: none");
    table_print(table, INDENT);
}

static void print_log(const char *name, const json_t *log)
{
    if (!log)
        return;
    const char *error = json_text_at(log, "error");
    g_autofree char *title = g_strconcat(name,
                                         error                                    ? ": "
                                         : json_array_size(json_at(log, "lines")) ? ":"
                                                                                  : ": empty",
                                         error, NULL);
    print_title(title);
    size_t i;
    json_t *line;
    json_array_foreach (json_at(log, "lines"), i, line) {
        g_autofree char *text = g_strdelimit(g_strdup(json_string_value(line)), "\t", ' ');
        print_line(INDENT "%s", text);
    }
}

void inspect_print_object(const json_t *report)
{
    print_cause(report);
    print_chain(report);
    print_users(report);
    print_comparison(json_at(report, "comparison"));
    print_events(json_at(report, "events"));
    print_log("Serial log", json_at(report, "logs.serial"));
    print_log("QEMU log", json_at(report, "logs.qemu"));
}
