/* Gathers what is known of the host, from the agent if it answers and from its files if not. */

#include "cli/inspect.h"

#include "agent/database.h"
#include "agent/upgrade.h"
#include "api/object.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "vm/hostdevs.h"

enum {
    /* A daemon that hangs is a reason to run this command. */
    PATIENCE_S = 5,
};

typedef struct {
    const KindId *kinds; /* Up to KIND_COUNT. */
    GPtrArray *objects;
} Reading;

static gboolean ask_agent(const Options *options, const Reading *reading)
{
    g_autoptr(Client) client = options_connect(options);
    client_set_timeout(client, PATIENCE_S * 1000);
    for (const KindId *kind = reading->kinds; *kind != KIND_COUNT; kind++) {
        g_autofree char *path = kind_path(&kinds[*kind], NULL, NULL, NULL);
        g_autoptr(json_t) list = client_get(client, path, NULL);
        if (!list)
            return FALSE;
        size_t i;
        json_t *item;
        json_array_foreach (json_at(list, "items"), i, item)
            g_ptr_array_add(reading->objects, json_incref(item));
    }
    return TRUE;
}

static gboolean take_row(const char *key, const char *body, gpointer data,
                         GError **error G_GNUC_UNUSED)
{
    const Reading *reading = data;
    for (const KindId *kind = reading->kinds; *kind != KIND_COUNT; kind++) {
        g_autofree char *prefix = g_strconcat(kinds[*kind].name, "/", NULL);
        g_autoptr(json_t) object = g_str_has_prefix(key, prefix) ? json_loads(body, 0, NULL) : NULL;
        if (!object_kind(object) || !object_uid(object))
            continue;
        upgrade_object(object);
        g_ptr_array_add(reading->objects, g_steal_pointer(&object));
    }
    return TRUE;
}

/* With an error, it gives what it could read. */
static GPtrArray *read_objects(const Options *options, const Config *config, const KindId *wanted,
                               GError **error)
{
    Reading reading = { wanted, g_ptr_array_new_with_free_func(json_release) };
    if (ask_agent(options, &reading))
        return reading.objects;
    g_ptr_array_set_size(reading.objects, 0);
    if (!database_peek(config->state_dir, take_row, &reading, error))
        g_prefix_error(error, "the owners are unknown, as the agent does not answer: ");
    return reading.objects;
}

typedef struct {
    char *uri;
    GAsyncQueue *answered;
    GPtrArray *hostdevs;
    GError *error;
} Question;

static gpointer list_hostdevs(gpointer data)
{
    Question *question = data;
    g_autoptr(virConnect) connection = connection_open_to_read(question->uri, &question->error);
    question->hostdevs = connection ? hostdevs_list(connection, &question->error) : NULL;
    g_async_queue_push(question->answered, question);
    return NULL;
}

/* A call to libvirt has no time limit, so a thread makes it. One that hangs keeps the question. */
static GPtrArray *ask_libvirt(const char *uri, GError **error)
{
    static Question question;
    question = (Question){ g_strdup(uri), g_async_queue_new() };
    connection_setup();
    GThread *thread = g_thread_new("libvirt", list_hostdevs, &question);
    if (!g_async_queue_timeout_pop(question.answered, PATIENCE_S * G_USEC_PER_SEC)) {
        g_thread_unref(thread);
        fail(error, ERROR_UNREACHABLE, "libvirt has not answered in %d s", PATIENCE_S);
        return NULL;
    }
    g_thread_join(thread);
    g_free(question.uri);
    g_async_queue_unref(question.answered);
    if (question.error)
        g_propagate_error(error, question.error);
    return question.hostdevs;
}

static void show(const Options *options, Output output, GpuView view)
{
    if (!view.inventory->gpus->len)
        say("This host has no display adapter or accelerator on its PCI buses.");
    if (output == OUTPUT_JSON || output == OUTPUT_YAML) {
        g_autoptr(json_t) list = inspect_gpus_list(view);
        output_print_value(output, list);
    } else if (view.inventory->gpus->len && options->tree) {
        inspect_gpus_tree(view);
    } else if (view.inventory->gpus->len) {
        inspect_gpus_table(view, output == OUTPUT_WIDE);
    }
}

static int inspect_gpus(const Options *options, const Config *config, Output output)
{
    static const KindId claimants[] = { KIND_VM, KIND_GPU_QUARANTINE, KIND_COUNT };
    if (options->suggest_classes) {
        g_autoptr(GpuInventory) inventory = gpu_inventory_scan();
        inspect_gpus_suggest(inventory, config->reserved_gpus, output == OUTPUT_JSON);
        return EXIT_SUCCESS;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GpuSurvey) survey = gpu_survey_new(config);
    g_autoptr(GPtrArray) objects = read_objects(options, config, claimants, &error);
    if (error)
        say("warning: %s", error->message);
    g_clear_error(&error);
    if (survey->any_usable)
        survey->hostdevs = ask_libvirt(config->libvirt_uri, &error);
    if (error)
        say("warning: the GPUs of other domains are unknown: %s", error->message);
    gpu_survey_drop_own(survey, objects);
    g_autoptr(GpuUses) uses = gpu_survey_uses(survey, config, objects);
    show(options, output, (GpuView){ survey->inventory, uses });
    return EXIT_SUCCESS;
}

static int inspect_storage(const Options *options, const Config *config, Output output)
{
    static const KindId owners[] = {
        KIND_STORAGE_CLASS, KIND_DISK, KIND_DISK_SNAPSHOT, KIND_IMAGE,
        KIND_CLUSTER_IMAGE, KIND_VM,   KIND_COUNT,
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) objects = read_objects(options, config, owners, &error);
    /* Every disk would be shown as a file that nothing owns. */
    if (error)
        return say_failure(error);
    g_autoptr(json_t) report = inspect_storage_report(config, objects);
    if (output == OUTPUT_JSON || output == OUTPUT_YAML)
        output_print_value(output, report);
    else
        inspect_storage_table(report);
    return EXIT_SUCCESS;
}

static int inspect(const Options *options)
{
    static const char *const subjects[] = { "storage", "gpus", "gpu", NULL };
    char **words = options->arguments;
    if (!words || words[1] || text_index(subjects, *words) < 0)
        return say_usage("it can inspect gpus and storage; for an object, use dvpnode describe");
    gboolean is_storage = g_str_equal(*words, "storage");
    Output output;
    if (!output_parse(options->output, &output))
        return EXIT_USAGE;
    if (output == OUTPUT_NAME)
        return say_usage("-o takes json, yaml or wide here");
    if (is_storage && (options->tree || options->suggest_classes))
        return say_usage("--tree and --suggest-classes are for gpus");
    if (options->tree && (options->output || options->suggest_classes))
        return say_usage("--tree goes with neither -o nor --suggest-classes");
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(options->config, &error);
    if (!config)
        return say_failure(error);
    return (is_storage ? inspect_storage : inspect_gpus)(options, config, output);
}

const Command inspect_command = {
    .name = "inspect",
    .arguments = "gpus | storage",
    .summary = "Show the host's GPUs and who has them, or its storage and what fills it.\n"
               "It works with the agent and libvirtd down.",
    .examples = "  dvpnode inspect gpus\n"
                "  dvpnode inspect gpus --tree\n"
                "  dvpnode inspect gpus --suggest-classes | dvpnode apply -f -\n"
                "  dvpnode inspect storage\n",
    .flags = "output tree suggest-classes config socket",
    .run = inspect,
};
