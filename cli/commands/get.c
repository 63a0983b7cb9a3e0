/* dvpnode get: lists, prints or watches objects. */
#include "api/formats.h"
#include "api/selector.h"
#include "cli/commands/commands.h"
#include "cli/commands/watch.h"
#include "cli/common/targets.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

static gboolean watches, shows_changes;
static char *fields_flag, *for_flag;

/* An Event is in its object's namespace, or in `default` if the object is cluster-scoped. */
static int select_involved_object(json_t *target, GString *fields)
{
    g_auto(GStrv) parts = g_strsplit(for_flag, "/", 2);
    if (unstructured_kind(target)->id != KIND_EVENT)
        return say_usage("--for goes with get events");
    if (g_strv_length(parts) != 2)
        return say_usage("--for takes KIND/NAME, as in vm/worker-1");
    g_autoptr(GError) error = NULL;
    const Kind *kind = kind_by_alias(parts[0], &error);
    g_autofree char *cause = format_check("name", parts[1]);
    if (!kind || cause)
        return say_usage("--for: %s", kind ? cause : error->message);
    g_string_append_printf(fields, "%sinvolvedObject.kind=%s,involvedObject.name=%s",
                           fields->len ? "," : "", kind->name, parts[1]);
    if (!kind->namespaced)
        json_put(target, "metadata.namespace", NULL);
    return EXIT_SUCCESS;
}

static int select_fields(json_t *target)
{
    g_autoptr(GString) fields = g_string_new(fields_flag);
    if (unstructured_name(target))
        return say_usage("a name cannot be combined with --field-selector or --for");
    if (for_flag && select_involved_object(target, fields) != EXIT_SUCCESS)
        return EXIT_USAGE;
    g_autoptr(GError) error = NULL;
    g_autoptr(Selector) selector =
        selector_parse(unstructured_kind(target), NULL, fields->str, &error);
    if (!selector)
        return say_usage("--field-selector: %s", error->message);
    json_put_text(target, "fieldSelector", fields->str);
    return EXIT_SUCCESS;
}

static int parse_targets(const Options *options, json_t *targets)
{
    if (!watches && (options->timeout || shows_changes))
        return say_usage("--timeout and --output-watch-events go with -w");
    int status = targets_parse(options, targets);
    for (size_t i = 0; i < json_array_size(targets) && status == EXIT_SUCCESS; i++)
        if (fields_flag || for_flag)
            status = select_fields(json_array_get(targets, i));
    return status;
}

static int get(const Options *options)
{
    Output output = OUTPUT_TABLE;
    if (!output_parse(options->output, &output))
        return EXIT_USAGE;
    g_autoptr(json_t) targets = json_array();
    int status = parse_targets(options, targets);
    if (status != EXIT_SUCCESS)
        return status;
    if (watches)
        return watch_targets(options, targets, output, shows_changes);

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(json_t) objects = json_array();
    gboolean fetched = targets_fetch(client, options, targets, objects);
    output_sort_events(objects);
    json_t *first = json_array_get(targets, 0);
    if (fetched || json_array_size(objects))
        output_print(output, objects, json_array_size(targets) == 1 && unstructured_name(first),
                     options->all_namespaces);
    if (fetched && !json_array_size(objects) && output <= OUTPUT_WIDE && !options->ignore_not_found)
        say("Nothing found%s%s.", unstructured_namespace(first) ? " in the namespace " : "",
            unstructured_namespace(first) ? unstructured_namespace(first) : "");
    return fetched ? EXIT_SUCCESS : EXIT_FAILURE;
}

// clang-format off
static const GOptionEntry flags[] = {
    { "watch", 'w', 0, G_OPTION_ARG_NONE, &watches, "Keep printing each change, until --timeout if given", NULL },
    { "output-watch-events", 0, 0, G_OPTION_ARG_NONE, &shows_changes, "With -w, show whether an object was ADDED, MODIFIED or DELETED", NULL },
    { "field-selector", 0, 0, G_OPTION_ARG_FILENAME, &fields_flag, "Only objects with these fields, as in status.phase=Running or type=Warning", "FIELDS" },
    { "for", 0, 0, G_OPTION_ARG_FILENAME, &for_flag, "Only the events of this object", "KIND/NAME" },
    { 0 },
};
// clang-format on

const Command get_command = {
    .name = "get",
    .arguments = "KIND[,KIND] [NAME...] | KIND/NAME...",
    .summary = "List or print objects.\n"
               "`dvpnode explain` lists the kinds. `all` is group,instance,vm,vd,vi.",
    .examples = "  dvpnode get instances\n"
                "  dvpnode get vm/worker-1 -o yaml\n"
                "  dvpnode get vd -l virtualDiskName=worker-1-boot\n"
                "  dvpnode get vm -w\n"
                "  dvpnode get events --for vm/worker-1\n",
    .flags = "filename namespace all-namespaces selector output ignore-not-found timeout socket",
    .own_flags = flags,
    .run = get,
};
