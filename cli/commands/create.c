/* dvpnode create instance: creates an instance from flags, without a manifest. */
#include <fcntl.h>

#include "api/formats.h"
#include "api/status.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cloudinit/cloud_config.h"
#include "cloudinit/ssh_keys.h"

enum {
    MAX_KEY_FILE_BYTES = 64 * 1024,
    MAX_USER_DATA_BYTES = 1024 * 1024,
};

static char *class_name, *user, *user_data_file;
static GStrv key_files;

static GString *read_file(const char *flag, const char *path, gsize max_bytes, GError **error)
{
    g_auto(Descriptor) fd =
        g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[4096];
    ssize_t length = -1;
    while (fd >= 0 && text->len <= max_bytes && (length = read(fd, chunk, sizeof chunk)) > 0)
        g_string_append_len(text, chunk, length);
    if (length < 0 && text_matches(path, "^(ssh|ecdsa|sk)-\\S+ |\n"))
        fail(error, ERROR_INVALID, "%s takes a file's name; pipe the text to %s -", flag, flag);
    else if (length < 0)
        fail_errno(error, "%s: cannot read %s", flag, path);
    else if (length > 0)
        fail(error, ERROR_INVALID, "%s: %s is larger than %zu KiB", flag, path, max_bytes / 1024);
    return length == 0 ? g_steal_pointer(&text) : NULL;
}

static gboolean build_login_config(char **login, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (char **path = key_files; path && *path; path++) {
        g_autoptr(GString) text = read_file("--ssh-key", *path, MAX_KEY_FILE_BYTES, error);
        if (!text ||
            !ssh_keys_read(g_str_equal(*path, "-") ? "standard input" : *path, text, keys, error))
            return FALSE;
    }
    *login = keys->len || user ? cloud_config_for_login(keys, user) : NULL;
    return TRUE;
}

static gboolean add_user_data(CloudInit *cloud_init, GError **error)
{
    g_autofree char *login = NULL;
    if (!build_login_config(&login, error))
        return FALSE;
    g_autoptr(GString) user_data =
        user_data_file ? read_file("--user-data", user_data_file, MAX_USER_DATA_BYTES, error)
                       : NULL;
    if (user_data_file && !user_data)
        return FALSE;

    /* cloud-init does not recognize the header after a byte order mark. */
    if (user_data)
        g_string_erase(user_data, 0, text_skip_bom(user_data->str) - user_data->str);
    g_autofree char *joined = user_data && login ? cloud_config_join(user_data, login) : NULL;
    if (user_data && login && !joined)
        return fail(error, ERROR_INVALID,
                    "--user-data: %s cannot be joined with --ssh-key or --user; begin it with "
                    "#cloud-config or #!, or put the keys into it",
                    user_data_file);
    if (login) {
        text_set(&cloud_init->user_data, joined ? joined : login);
    } else if (user_data && g_utf8_validate_len(user_data->str, user_data->len, NULL)) {
        text_set(&cloud_init->user_data, user_data->str);
    } else if (user_data) {
        g_autofree char *encoded = g_base64_encode((const guchar *)user_data->str, user_data->len);
        text_set(&cloud_init->user_data_base64, encoded);
    }
    return TRUE;
}

/* Checks that the class exists. A manifest may be applied before its class, but on the command line
 * a missing class is probably a typo. */
static gboolean check_class(Client *client, GError **error)
{
    g_autoptr(GPtrArray) classes = client_list_objects(client, KIND_INSTANCE_CLASS, NULL, error);
    if (!classes)
        return FALSE;
    g_autofree const char **names = g_new0(const char *, classes->len + 1);
    for (guint i = 0; i < classes->len; i++)
        names[i] = object_name(classes->pdata[i]);
    if (text_index(names, class_name) >= 0)
        return TRUE;
    const char *nearest = text_nearest(class_name, names);
    if (nearest)
        return fail(error, ERROR_NOT_FOUND, "--class: there is no class %s; did you mean %s?",
                    class_name, nearest);
    return fail(error, ERROR_NOT_FOUND,
                "--class: there is no class %s; apply it first, or see dvpnode get classes",
                class_name);
}

static json_t *submit(Client *client, const Instance *instance, gboolean dry_run, GError **error)
{
    g_autofree char *path =
        kind_path(&kinds[KIND_INSTANCE], NULL, object_namespace(instance), NULL);
    g_autofree char *url = g_strconcat(path, dry_run ? "?dryRun=All" : "", NULL);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(json_t) body = object_to_json(instance);
    json_t *created = client_call(client, "POST", url, body, problems, error);
    for (guint i = 0; created && i < problems->items->len; i++)
        say("warning: %s", ((Problem *)problems->items->pdata[i])->message);
    return created;
}

static gboolean is_ready_or_stopped(const Object *instance, gpointer data, GError **error)
{
    if (!instance || object_is_deleting(instance))
        return !fail(error, ERROR_FAILED, "the instance was deleted before it was ready");
    Object **latest = data;
    object_unref(*latest);
    *latest = object_ref(instance);
    /* Stopped means that the run policy keeps the instance off. */
    return condition_is_true(instance, "Ready") || instance->status.phase == PHASE_STOPPED;
}

static void print_login_help(const Instance *instance)
{
    const char *address = instance->status.ip_address;
    const char *tip = instance->status.summary.tip;
    g_autofree char *label = object_label(instance);
    g_autofree char *arguments = object_arguments(instance);
    if (!address) {
        print_line("%s: %s. %s", label, instance->status.summary.message, tip ? tip : "");
        return;
    }
    print_coloured_line(COLOUR_GOOD, "%s is ready at %s", label, address);
    if (key_files) {
        print_line("Log in, once cloud-init has finished:  ssh %s@%s", user ? user : "USER",
                   address);
        if (!user)
            print_line("USER is the image's own, such as debian or ubuntu.");
    }
    print_line("Its serial console:  dvpnode console %s", strchr(arguments, '/') + 1);
}

static Instance *parse_instance(const Options *options)
{
    char **words = options->arguments;
    if (!words || g_strv_length(words) != 2 ||
        kind_by_alias(words[0], NULL) != &kinds[KIND_INSTANCE]) {
        say_usage("it takes: instance NAME --class CLASS; create other objects with dvpnode apply");
        return NULL;
    }
    g_autofree char *name_error = format_check("name", words[1]);
    g_autofree char *class_error = class_name ? format_check("name", class_name) : NULL;
    if (name_error) {
        say_usage("%s", name_error);
    } else if (!class_name || class_error) {
        say_usage("--class: %s",
                  class_error ? class_error : "is required; see dvpnode get classes");
    } else if (user && !text_matches(user, "^[a-z_][a-z0-9_.-]{0,31}$")) {
        say_usage("--user takes a login name of up to 32 lower-case letters, digits, _, . and -");
    } else if (g_strcmp0(user_data_file, "-") == 0 && key_files &&
               g_strv_contains((const char *const *)key_files, "-")) {
        say_usage("only one of --ssh-key and --user-data can read standard input");
    } else {
        Instance *instance =
            as_instance(object_new(KIND_INSTANCE, options_namespace(options), words[1]));
        text_set(&instance->spec.instance_class_name, class_name);
        return instance;
    }
    return NULL;
}

static int create(const Options *options)
{
    Output output = OUTPUT_TABLE;
    gint64 deadline_us = 0;
    gboolean waits = TRUE;
    g_autoptr(Instance) instance = parse_instance(options);
    if (!instance || !output_parse(options->output, &output) || !options_wait(options, &waits) ||
        !options_deadline(options, "10m", &deadline_us))
        return EXIT_USAGE;

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) created =
        add_user_data(&instance->spec.cloud_init, &error) && check_class(client, &error)
            ? submit(client, instance, options->dry_run, &error)
            : NULL;
    if (!created)
        return say_failure(error);
    g_autofree char *label = object_label(instance);
    if (!options->output)
        print_line("%s created%s", label, options->dry_run ? " (dry run)" : "");

    waits &= !options->dry_run;
    g_autoptr(Object) latest = NULL;
    if (waits &&
        !await_object(client, instance, is_ready_or_stopped, &latest, deadline_us, &error)) {
        g_autofree char *arguments = object_arguments(instance);
        say_failure(error);
        say("See: dvpnode inspect %s", arguments);
        return EXIT_FAILURE;
    }
    /* A dry run prints a reusable manifest, without the fields that the agent adds. */
    g_autoptr(json_t) shown = json_pack("[o]", options->dry_run ? object_to_json(instance)
                                               : waits          ? object_to_json(latest)
                                                                : json_incref(created));
    if (options->output)
        output_print(output, shown, TRUE, FALSE);
    else if (waits)
        print_login_help(as_instance(latest));
    return EXIT_SUCCESS;
}

// clang-format off
static const GOptionEntry flags[] = {
    { "class", 0, 0, G_OPTION_ARG_FILENAME, &class_name, "The DVPInstanceClass to create the instance from", "NAME" },
    { "ssh-key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &key_files, "A file of SSH public keys to authorize, or - for standard input; may repeat", "FILE" },
    { "user", 0, 0, G_OPTION_ARG_FILENAME, &user, "The user name to log in with (default: the image's default user)", "NAME" },
    { "user-data", 0, 0, G_OPTION_ARG_FILENAME, &user_data_file, "User data for cloud-init, to which the keys are added", "FILE" },
    { 0 },
};
// clang-format on

const Command create_command = {
    .name = "create",
    .arguments = "instance NAME --class CLASS",
    .summary = "Create an instance without a manifest, and wait until it is ready.\n"
               "The command waits for up to 10m, or for the time given by --timeout.",
    .examples =
        "  dvpnode create instance worker-1 --class worker --ssh-key ~/.ssh/id_ed25519.pub\n"
        "  dvpnode create instance worker-2 --class worker --user-data node.yaml --dry-run -o "
        "yaml\n",
    .flags = "namespace dry-run output wait timeout socket",
    .own_flags = flags,
    .run = create,
};
