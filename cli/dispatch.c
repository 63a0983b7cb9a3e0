#include "cli/dispatch.h"

#include "api/formats.h"
#include "base/text.h"
#include "cli/output/terminal.h"

const Command *const commands[] = {
    &apply_command,
    &create_command,
    &get_command,
    &describe_command,
    &delete_command,
    &wait_command,
    &annotate_command,
    &scale_command,
    &rollout_command,
    &start_command,
    &stop_command,
    &restart_command,
    &logs_command,
    &console_command,
    &image_command,
    &migrate_command,
    &drain_command,
    &cordon_command,
    &uncordon_command,
    &peer_command,
    &cluster_command,
    &inspect_command,
    &explain_command,
    &validate_command,
    &render_command,
    &proxy_command,
    &serve_command,
    &shutdown_command,
    &backup_command,
    &restore_command,
    NULL,
};

#define FIELD(name) GSIZE_TO_POINTER(offsetof(Options, name))
/* GLib passes a FILENAME value through unconverted, whatever the locale. */
#define TEXT 0, G_OPTION_ARG_FILENAME
#define TEXTS 0, G_OPTION_ARG_FILENAME_ARRAY
#define SWITCH 0, G_OPTION_ARG_NONE

// clang-format off
static const GOptionEntry flags[] = {
    { "filename", 'f', TEXTS, FIELD(files), "A manifest, a directory of manifests, or - for standard input; may repeat", "FILE" },
    { "namespace", 'n', TEXT, FIELD(namespace), "The namespace (default: default)", "NAME" },
    { "all-namespaces", 'A', SWITCH, FIELD(all_namespaces), "Look in every namespace", NULL },
    { "selector", 'l', TEXT, FIELD(selector), "Only objects with these labels, as in a=b,c!=d", "LABELS" },
    { "all", 0, SWITCH, FIELD(all), "Every object of the kind", NULL },
    { "output", 'o', TEXT, FIELD(output), NULL, "FORMAT" },
    { "dry-run", 0, SWITCH, FIELD(dry_run), "Validate the request in the agent, but change nothing", NULL },
    { "for", 0, TEXT, FIELD(condition), "condition=TYPE[=False], jsonpath={.PATH}=VALUE, create or delete", "WHAT" },
    { "timeout", 0, TEXT, FIELD(timeout), "How long to wait, as in 90s or 5m", "TIME" },
    { "wait", 0, TEXT, FIELD(wait), "If false, return as soon as the request is stored", "BOOL" },
    { "force", 0, SWITCH, FIELD(force), "Power the guest off at once, without a graceful shutdown", NULL },
    { "cascade", 0, TEXT, FIELD(cascade), "If orphan, keep the dependent objects, such as an instance's disks", "HOW" },
    { "ignore-not-found", 0, SWITCH, FIELD(ignore_not_found), "Do not treat a missing object as an error", NULL },
    { "sha256", 0, TEXT, FIELD(sha256), "The checksum that the file must have", "SUM" },
    { "to", 0, TEXT, FIELD(to), "The peer to migrate to (default: any suitable peer)", "HOST" },
    { "tail", 0, 0, G_OPTION_ARG_INT, FIELD(tail), "The number of most recent lines to print", "COUNT" },
    { "raw", 0, SWITCH, FIELD(raw), "Keep the guest's control characters", NULL },
    { "tree", 0, SWITCH, FIELD(tree), "Draw the NUMA nodes, switches, GPUs and owners", NULL },
    { "suggest-classes", 0, SWITCH, FIELD(suggest_classes), "Print a GPUClass for each model that can be passed through", NULL },
    { "config", 0, TEXT, FIELD(config), "The agent's configuration file (default: $DVPNODE_CONFIG, or /etc/dvpnode/dvpnode.conf)", "FILE" },
    { "kubeconfig", 0, TEXT, FIELD(kubeconfig), "The cluster's address and credentials", "FILE" },
    { "socket", 0, TEXT, FIELD(socket), "The agent's socket (default: $DVPNODE_SOCKET, or " DEFAULT_SOCKET ")", "PATH" },
};
// clang-format on

const Command *command_by_name(const char *name)
{
    size_t i = 0;
    while (commands[i] && !g_str_equal(commands[i]->name, name))
        i++;
    return commands[i];
}

static gboolean is_named(const GOptionEntry *flag, const char *word)
{
    return word[0] == '-' && word[1] &&
           (word[1] == '-' ? g_str_equal(word + 2, flag->long_name)
                           : word[1] == flag->short_name && !word[2]);
}

static gboolean takes_value(const char *word)
{
    for (const GOptionEntry *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++)
        if (is_named(flag, word))
            return flag->arg != G_OPTION_ARG_NONE && !flag_is_boolean(flag);
    return FALSE;
}

/* For `logs`, -f means --follow and takes no value. */
static gboolean is_follow(char **words, int count)
{
    return count > 1 && g_str_equal(words[0], "-f") && g_str_equal(words[1], logs_command.name);
}

int command_find_name(int count, char **words)
{
    int at = 0;
    while (at < count && words[at][0] == '-')
        at += takes_value(words[at]) && !is_follow(words + at, count - at) ? 2 : 1;
    return at;
}

static const char *describe_formats(const Command *command)
{
    return command == &explain_command   ? "json or yaml"
           : command == &inspect_command ? "json, yaml or wide"
                                         : "json, yaml, wide or name";
}

GOptionEntry *command_flags(const Command *command, Options *options)
{
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    g_auto(GStrv) accepted = g_strsplit(command->flags, " ", -1);
    for (const GOptionEntry *own = command->own_flags; own && own->long_name; own++)
        g_array_append_vals(entries, own, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        GOptionEntry entry = flags[i];
        entry.arg_data = G_STRUCT_MEMBER_P(options, GPOINTER_TO_SIZE(flags[i].arg_data));
        if (entry.arg_data == &options->output)
            entry.description = describe_formats(command);
        if (g_strv_contains((const char *const *)accepted, entry.long_name))
            g_array_append_val(entries, entry);
    }
    return (GOptionEntry *)g_array_free(entries, FALSE);
}

const GOptionEntry *flag_by_letter(const GOptionEntry *entries, char letter)
{
    while (entries->long_name && (!letter || entries->short_name != letter))
        entries++;
    return entries->long_name ? entries : NULL;
}

gboolean flag_is_boolean(const GOptionEntry *flag)
{
    return g_strcmp0(flag->arg_description, "BOOL") == 0;
}

static void free_flags(GOptionEntry *entries)
{
    for (const GOptionEntry *flag = entries; flag->long_name; flag++) {
        if (flag->arg == G_OPTION_ARG_FILENAME)
            g_clear_pointer((char **)flag->arg_data, g_free);
        if (flag->arg == G_OPTION_ARG_FILENAME_ARRAY)
            g_clear_pointer((GStrv *)flag->arg_data, g_strfreev);
    }
    g_free(entries);
}

static gboolean is_bare_boolean(const GOptionEntry *entries, const char *word)
{
    for (const GOptionEntry *flag = entries; flag->long_name; flag++)
        if (is_named(flag, word))
            return flag_is_boolean(flag);
    return FALSE;
}

/* Rewrites kubectl forms that GLib rejects: -ojson, -o=json, a bare --wait, --dry-run=server. */
static GStrv normalize_words(const GOptionEntry *entries, char **words)
{
    g_autoptr(GStrvBuilder) normalized = g_strv_builder_new();
    g_strv_builder_add(normalized, g_get_prgname());
    for (char **word = words; *word; word++) {
        const GOptionEntry *flag = **word == '-' ? flag_by_letter(entries, (*word)[1]) : NULL;
        if (flag && flag->arg != G_OPTION_ARG_NONE && (*word)[2]) {
            g_strv_builder_add(normalized, (char[]){ '-', (*word)[1], '\0' });
            g_strv_builder_add(normalized, *word + 2 + ((*word)[2] == '='));
        } else if (g_str_equal(*word, "--dry-run=server")) {
            g_strv_builder_add(normalized, "--dry-run");
        } else {
            g_strv_builder_add(normalized, *word);
            if (is_bare_boolean(entries, *word))
                g_strv_builder_add(normalized, "true");
        }
    }
    return g_strv_builder_end(normalized);
}

static GOptionContext *create_option_context(const Command *command, const GOptionEntry *entries,
                                             Options *options)
{
    GOptionContext *context = g_option_context_new(command->arguments);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(
        context, (GOptionEntry[2]){ { G_OPTION_REMAINING, 0, TEXTS, &options->arguments } }, NULL);
    return context;
}

static int parse_and_run(const Command *command, const GOptionEntry *entries, char **words,
                         Options *options)
{
    g_autoptr(GOptionContext) context = create_option_context(command, entries, options);
    g_auto(GStrv) normalized = normalize_words(entries, words);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &normalized, &error))
        return say_usage("%s", error->message);
    if (options->arguments && !command->arguments)
        return say_usage("it takes no argument such as %s%s", options->arguments[0],
                         strstr(command->flags, "filename") ? "; put -f before a file" : "");
    g_autofree char *cause =
        options->namespace ? format_check("namespace", options->namespace) : NULL;
    if (cause)
        return say_usage("--namespace: %s", cause);
    cause = options->to ? format_check("name", options->to) : NULL;
    if (cause)
        return say_usage("--to takes the name of a peer: %s", cause);
    return command->run(options);
}

int command_run(const Command *command, char **words)
{
    g_autofree char *name = g_strconcat("dvpnode ", command->name, NULL);
    g_set_prgname(name);
    Options options = { .tail = -1 };
    GOptionEntry *entries = command_flags(command, &options);
    int status = parse_and_run(command, entries, words, &options);
    free_flags(entries);
    g_strfreev(options.arguments);
    return status;
}
