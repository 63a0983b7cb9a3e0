/* dvpnode describe: prints objects in full, with their conditions and events. */
#include <stdio.h>

#include "api/columns.h"
#include "api/status.h"
#include "cli/commands/commands.h"
#include "cli/common/targets.h"
#include "cli/inspect/redact.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_print.h"

static void add_field(Table *table, const char *name, const char *value)
{
    if (!value)
        return;
    table_add_row(table);
    table_add_cell(table, name);
    table_add_cell(table, value);
}

static void print_heading(const json_t *json)
{
    g_autoptr(Object) object = object_from_json(json);
    g_autoptr(Table) table = table_new();
    add_field(table, "Name:", object_name(object));
    add_field(table, "Namespace:", object_namespace(object));
    add_field(table, "Kind:", object->kind->name);
    add_field(table, "Created:", object->metadata.creation_timestamp);
    add_field(table, "Phase:", status_phase_name(object));
    add_field(table, "Address:", json_text_at(json, "status.ipAddress"));
    add_field(table, "Summary:", object->status.summary.message);
    add_field(table, "Tip:", object->status.summary.tip);
    table_print(table, "");
}

static void print_details(const json_t *object)
{
    static const char *const omitted[] = {
        "apiVersion",
        "kind",
        "metadata.name",
        "metadata.namespace",
        "metadata.creationTimestamp",
        "metadata.resourceVersion",
        "status.phase",
        "status.summary",
        "status.conditions",
        "status.instances",
        "status.classSnapshot",
        "status.acceptedSize",
        "status.definition",
        "status.lastStop.settings",
    };
    g_autoptr(json_t) details = json_deep_copy(object);
    for (size_t i = 0; i < G_N_ELEMENTS(omitted); i++)
        json_put(details, omitted[i], NULL);
    redact_object(details);
    printf("\n");
    yaml_print(details);
}

/* Prints `items` as a table. Each column is a heading and a JSON path; AGE takes a timestamp. */
static void print_list(const char *title, const json_t *items, const char *const columns[][2])
{
    g_autoptr(Table) table = table_new();
    table_add_row(table);
    for (size_t j = 0; columns[j][0]; j++)
        table_add_cell(table, columns[j][0]);
    size_t i;
    json_t *item;
    json_array_foreach (items, i, item) {
        table_add_row(table);
        for (size_t j = 0; columns[j][0]; j++) {
            const char *text = json_text_at(item, columns[j][1]);
            g_autofree char *age = g_str_equal(columns[j][0], "AGE") ? column_age(text) : NULL;
            table_add_cell(table, age ? age : text);
        }
    }
    printf("\n%s:%s\n", title, i ? "" : " none");
    if (i)
        table_print(table, "  ");
}

static int compare_versions(gconstpointer a, gconstpointer b)
{
    gint64 first = unstructured_version(*(json_t *const *)a),
           second = unstructured_version(*(json_t *const *)b);
    return (first > second) - (first < second);
}

static gboolean print_events(Client *client, const json_t *object, GError **error)
{
    static const char *const columns[][2] = {
        { "TYPE", "type" },
        { "REASON", "reason" },
        { "AGE", "lastTimestamp" },
        { "MESSAGE", "message" },
        { NULL },
    };
    g_autofree char *path = kind_path(&kinds[KIND_EVENT], NULL, NULL, NULL);
    g_autofree char *url =
        g_strconcat(path, "?fieldSelector=involvedObject.uid%3D", unstructured_uid(object), NULL);
    g_autoptr(json_t) list = client_get(client, url, error);
    if (!list)
        return FALSE;
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    size_t i;
    json_t *event;
    json_array_foreach (json_at(list, "items"), i, event)
        g_ptr_array_add(events, event);
    g_ptr_array_sort(events, compare_versions);
    g_autoptr(json_t) ordered = json_array();
    for (i = 0; i < events->len; i++)
        json_array_append(ordered, events->pdata[i]);
    print_list("Events", ordered, columns);
    return TRUE;
}

static int describe(const Options *options)
{
    static const char *const conditions[][2] = {
        { "TYPE", "type" },       { "STATUS", "status" },
        { "REASON", "reason" },   { "AGE", "lastTransitionTime" },
        { "MESSAGE", "message" }, { NULL },
    };
    static const char *const instances[][2] = {
        { "NAME", "name" },   { "STEP", "step" },       { "STATE", "state" },
        { "UNTIL", "until" }, { "MESSAGE", "message" }, { NULL },
    };
    g_autoptr(json_t) targets = json_array();
    int status = targets_parse(options, targets);
    if (status != EXIT_SUCCESS)
        return status;
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(json_t) objects = json_array();
    gboolean fetched = targets_fetch(client, options, targets, objects);
    if (fetched && !json_array_size(objects))
        say("Nothing found.");

    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        g_autoptr(GError) error = NULL;
        printf("%s", i ? "\n\n" : "");
        print_heading(object);
        print_details(object);
        if (unstructured_kind(object)->id == KIND_INSTANCE_GROUP)
            print_list("Instances that are not ready, or have a pending step",
                       json_at(object, "status.instances"), instances);
        if (json_at(object, "status"))
            print_list("Conditions", json_at(object, "status.conditions"), conditions);
        if (!print_events(client, object, &error))
            return say_failure(error);
    }
    return fetched ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command describe_command = {
    .name = "describe",
    .arguments = "KIND [NAME...] | KIND/NAME...",
    .summary = "Show objects in full, with their conditions and events.\n"
               "User data and the values of Secrets are hidden.",
    .examples = "  dvpnode describe instance/worker-1\n",
    .flags = "filename namespace all-namespaces selector socket",
    .run = describe,
};
