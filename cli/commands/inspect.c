/* dvpnode inspect: parses the arguments, and prints a report from cli/inspect/. */
#include "cli/inspect/inspect.h"

#include "api/unstructured.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/targets.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

#define OWNERS_UNKNOWN "the owners are unknown, as the agent does not answer: "

typedef enum {
    SUBJECT_HOST,
    SUBJECT_GPUS,
    SUBJECT_STORAGE,
    SUBJECT_OBJECT,
} Subject;

typedef struct {
    const Options *options;
    Output output;
    const json_t *target; /* Only for SUBJECT_OBJECT. */
} Request;

static char *bundle_path;

static gboolean wants_document(const Request *request)
{
    return request->output == OUTPUT_JSON || request->output == OUTPUT_YAML;
}

/* Takes ownership of `document`. */
static void print_document(const Request *request, json_t *document)
{
    output_print_value(request->output, document);
    json_decref(document);
}

static int write_bundle(const Request *request, const Snapshot *snapshot)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) files = inspect_write_bundle(snapshot, bundle_path, &error);
    if (!files)
        return say_failure(error);
    g_autofree char *path = g_utf8_make_valid(bundle_path, -1);
    if (wants_document(request))
        print_document(request, json_pack("{s:O, s:s}", "files", files, "bundle", path));
    else
        print_line("Wrote %s, with %zu files. Its README lists what is left out.", path,
                   json_array_size(files));
    return EXIT_SUCCESS;
}

static int inspect_host(const Request *request, Snapshot *snapshot)
{
    inspect_snapshot_scan_gpus(snapshot, TRUE);
    if (bundle_path)
        return write_bundle(request, snapshot);
    g_autoptr(HostReport) report = inspect_host_report(snapshot);
    if (wants_document(request))
        print_document(request, inspect_host_json(report));
    else
        inspect_print_host(report);
    return report->passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int inspect_gpus(const Request *request, Snapshot *snapshot)
{
    if (snapshot->objects_error)
        say("warning: " OWNERS_UNKNOWN "%s", snapshot->objects_error->message);
    inspect_snapshot_scan_gpus(snapshot, FALSE);
    if (snapshot->libvirt_error)
        say("warning: the GPUs of other domains are unknown: %s", snapshot->libvirt_error->message);

    GpuView view = { snapshot->scan->inventory, snapshot->gpu_uses };
    if (!view.inventory->gpus->len)
        say("This host has no display adapter or accelerator on its PCI buses.");
    if (wants_document(request)) {
        g_autoptr(GpuReport) report = inspect_gpus_report(view);
        print_document(request, inspect_gpus_json(report));
    } else if (view.inventory->gpus->len && request->options->tree) {
        inspect_gpus_tree(view);
    } else if (view.inventory->gpus->len) {
        inspect_gpus_table(view, request->output == OUTPUT_WIDE);
    }
    return EXIT_SUCCESS;
}

static int inspect_storage(const Request *request, Snapshot *snapshot)
{
    /* Without the objects, every disk would be shown as an orphaned file. */
    if (snapshot->objects_error) {
        g_prefix_error(&snapshot->objects_error, OWNERS_UNKNOWN);
        return say_failure(snapshot->objects_error);
    }
    g_autoptr(StorageReport) report = inspect_storage_report(snapshot->config, snapshot->objects);
    if (wants_document(request))
        print_document(request, typed_to_json(report));
    else
        inspect_storage_table(report);
    return EXIT_SUCCESS;
}

static int say_not_found(const Snapshot *snapshot, const json_t *target)
{
    const Kind *kind = unstructured_kind(target);
    g_autofree char *label = unstructured_label(target);
    g_autoptr(GPtrArray) others = inspect_snapshot_list(snapshot, kind->id);
    const Object *nearest = NULL;
    size_t min_distance = 3;
    for (guint i = 0; i < others->len; i++) {
        size_t distance = text_distance(object_name(others->pdata[i]), unstructured_name(target));
        if (distance < min_distance) {
            nearest = others->pdata[i];
            min_distance = distance;
        }
    }
    g_autofree char *arguments = nearest ? object_arguments(nearest) : NULL;
    if (snapshot->objects_error)
        say("error: the agent does not answer, and %s", snapshot->objects_error->message);
    else if (kind->id == KIND_SECRET && !snapshot->knows_secrets)
        say("error: only root and the group dvpnode may read Secrets");
    else
        say("error: %s not found%s%s%s%s", label, kind->namespaced ? " in the namespace " : "",
            kind->namespaced ? unstructured_namespace(target) : "",
            nearest ? "; the nearest is " : "", nearest ? arguments : "");
    if (snapshot->agent_error && !snapshot->objects_error)
        say("The agent does not answer, so this was looked for in %s.",
            snapshot->config->state_dir);
    return EXIT_FAILURE;
}

static int inspect_object(const Request *request, Snapshot *snapshot)
{
    const json_t *target = request->target;
    const Object *object =
        inspect_snapshot_find(snapshot, unstructured_kind(target), unstructured_namespace(target),
                              unstructured_name(target));
    if (!object)
        return say_not_found(snapshot, target);
    inspect_snapshot_scan_gpus(snapshot, TRUE);
    g_autoptr(ObjectReport) report = inspect_object_report(snapshot, object);
    if (wants_document(request))
        print_document(request, inspect_object_json(report));
    else
        inspect_print_object(report);
    return EXIT_SUCCESS;
}

static Subject parse_subject(char **words)
{
    if (!words || (!words[1] && g_str_equal(*words, "host")))
        return SUBJECT_HOST;
    if (!words[1] && text_matches(*words, "^gpus?$"))
        return SUBJECT_GPUS;
    return !words[1] && g_str_equal(*words, "storage") ? SUBJECT_STORAGE : SUBJECT_OBJECT;
}

static int check_usage(Request *request, Subject subject, json_t *targets)
{
    const Options *options = request->options;
    if (!output_parse(options->output, &request->output))
        return EXIT_USAGE;
    if (request->output == OUTPUT_NAME)
        return say_usage("-o takes json, yaml or wide here");
    if (subject != SUBJECT_GPUS &&
        (options->tree || options->suggest_classes || request->output == OUTPUT_WIDE))
        return say_usage("--tree, --suggest-classes and -o wide are for gpus");
    if (options->tree && (options->output || options->suggest_classes))
        return say_usage("--tree goes with neither -o nor --suggest-classes");
    if (bundle_path && subject != SUBJECT_HOST)
        return say_usage("a bundle holds the whole host, so --bundle takes no argument but a file");
    if (bundle_path && (!*bundle_path || g_str_equal(bundle_path, "-")))
        return say_usage("--bundle takes the name of a new file, such as support.tar.gz");
    if (subject != SUBJECT_OBJECT)
        return options->namespace ? say_usage("-n is for KIND/NAME") : EXIT_SUCCESS;

    gboolean has_name = options->arguments[1] || strchr(options->arguments[0], '/');
    int status = has_name ? targets_parse(options, targets) : EXIT_SUCCESS;
    if (status == EXIT_SUCCESS && json_array_size(targets) != 1)
        return say_usage("it inspects host, gpus, storage, or one object as KIND/NAME");
    request->target = json_array_get(targets, 0);
    return status;
}

static int inspect_subject(const Options *options)
{
    static int (*const inspectors[])(const Request *request, Snapshot *snapshot) = {
        [SUBJECT_HOST] = inspect_host,
        [SUBJECT_GPUS] = inspect_gpus,
        [SUBJECT_STORAGE] = inspect_storage,
        [SUBJECT_OBJECT] = inspect_object,
    };
    Request request = { options };
    Subject subject = parse_subject(options->arguments);
    g_autoptr(json_t) targets = json_array();
    int status = check_usage(&request, subject, targets);
    if (status != EXIT_SUCCESS)
        return status;

    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(options->config, &error);
    /* The host report shows a broken configuration as a failed check. */
    if (!config && subject == SUBJECT_HOST)
        config = config_load("/dev/null", NULL);
    if (!config)
        return say_failure(error);
    if (options->suggest_classes) {
        g_autoptr(GpuInventory) inventory = gpu_inventory_scan();
        inspect_gpus_suggest(inventory, config->reserved_gpus, request.output == OUTPUT_JSON);
        return EXIT_SUCCESS;
    }
    g_autoptr(Snapshot) snapshot = inspect_snapshot_new(options, config);
    snapshot->config_error = error;
    return inspectors[subject](&request, snapshot);
}

static const GOptionEntry flags[] = {
    { "bundle", 0, 0, G_OPTION_ARG_FILENAME, &bundle_path,
      "Write a support archive (.tar.gz) with no secrets", "FILE" },
    { 0 },
};

const Command inspect_command = {
    .name = "inspect",
    .arguments = "[host | gpus | storage | KIND/NAME]",
    .summary = "Check the host, or find out why an object is not running.\n"
               "The command changes nothing, and works even if the agent and libvirtd are down.\n"
               "For the host, the exit status is 1 if a check fails.",
    .examples = "  dvpnode inspect\n"
                "  dvpnode inspect instance/worker-1\n"
                "  dvpnode inspect gpus --tree\n"
                "  dvpnode inspect gpus --suggest-classes | dvpnode apply -f -\n"
                "  dvpnode inspect storage\n"
                "  dvpnode inspect --bundle support.tar.gz\n",
    .flags = "namespace output tree suggest-classes config socket",
    .own_flags = flags,
    .run = inspect_subject,
};
