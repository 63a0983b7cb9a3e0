#include "cli/complete.h"

#include "api/object.h"
#include "base/text.h"
#include "cli/completions.h"
#include "cli/dispatch.h"
#include "cli/output/terminal.h"
#include "model/membership.h"

static const char *first_argument(const Completions *completions)
{
    return completions->arguments->len ? completions->arguments->pdata[0] : "";
}

/* Returns the kinds in a first argument of the form KIND[,KIND] or KIND/NAME. */
static char *named_kinds(const Completions *completions)
{
    return g_strndup(first_argument(completions), strcspn(first_argument(completions), "/"));
}

static void complete_objects(Completions *completions)
{
    if (strchr(completions->arguments->len ? first_argument(completions) : completions->word,
               '/')) {
        completions_add_kind_names(completions, NULL);
    } else if (completions->arguments->len) {
        completions_add_names(completions, first_argument(completions));
    } else {
        completions_extend_prefix(completions, ',');
        completions_add_kinds(completions, NULL, " ");
        completions_add(completions, "all", " ", "Groups, instances, VMs, disks and images");
    }
}

static gboolean is_machine(KindId kind)
{
    return kind == KIND_VM || kind == KIND_INSTANCE;
}

static void complete_machines(Completions *completions)
{
    if (strchr(completions->word, '/'))
        completions_add_kind_names(completions, is_machine);
    else
        completions_add_names(completions, "vm");
}

static gboolean is_group(KindId kind)
{
    return kind == KIND_INSTANCE_GROUP;
}

/* `first` is the number of arguments before those that name groups. */
static void complete_groups_from(Completions *completions, guint first)
{
    const char *first_group =
        completions->arguments->len > first ? completions->arguments->pdata[first] : NULL;
    const Kind *kind = first_group ? kind_by_alias(first_group, NULL) : NULL;
    gboolean has_slash = strchr(first_group ? first_group : completions->word, '/') != NULL;
    if (has_slash || !first_group)
        completions_add_kind_names(completions, is_group);
    if (!has_slash && (!first_group || (kind && is_group(kind->id))))
        completions_add_names(completions, "group");
}

static void complete_scale(Completions *completions)
{
    complete_groups_from(completions, 0);
}

static void complete_rollout(Completions *completions)
{
    if (completions->arguments->len)
        complete_groups_from(completions, 1);
    else
        completions_add_choices(completions, "status pause resume");
}

static void complete_group_selector(Completions *completions)
{
    completions_add_selectors(completions, "group");
}

static void complete_annotate(Completions *completions)
{
    if (!g_str_has_prefix(completions->word, "dvpnode.io/"))
        complete_objects(completions);
    if (completions->arguments->len && g_str_has_prefix(completions->word, "dvpnode."))
        completions_add_choices(completions, APPROVED_ANNOTATION
                                "=true " REMOVAL_ANNOTATION "=First " REMOVAL_ANNOTATION
                                "=Never " DRAINED_ANNOTATION "=true " UNHEALTHY_ANNOTATION
                                "= " PAUSED_ANNOTATION "=true");
}

static void complete_wide(Completions *completions)
{
    if (completions->arguments->len && g_str_equal(completions->arguments->pdata[0], "gpus"))
        completions_add_choices(completions, "wide");
}

static void complete_image(Completions *completions)
{
    if (completions->arguments->len == 0)
        completions_add_choices(completions, "upload");
    else if (completions->arguments->len == 1)
        completions_add_files(completions);
    else
        completions_add_kind_names(completions, kind_takes_uploads);
}

static void complete_peer_name(Completions *completions)
{
    completions_add_names(completions, "peer");
}

static void complete_peer(Completions *completions)
{
    if (completions->arguments->len == 0)
        completions_add_choices(completions, "add list remove fence");
    else if (text_matches(first_argument(completions), "^(remove|fence)$"))
        complete_peer_name(completions);
}

static void complete_kind_name(Completions *completions)
{
    completions_add_kind_names(completions, NULL);
}

static void complete_class(Completions *completions)
{
    completions_add_names(completions, "class");
}

static void complete_selector(Completions *completions)
{
    g_autofree char *aliases = named_kinds(completions);
    completions_add_selectors(completions, aliases);
}

static void complete_condition(Completions *completions)
{
    g_autofree char *aliases = named_kinds(completions);
    if (g_str_has_prefix(completions_rest(completions), "condition=") &&
        completions_extend_prefix(completions, '=')) {
        completions_add_choices(completions, "Ready Running");
        completions_add_conditions(completions, aliases);
    } else {
        completions_add_choices(completions, "condition= jsonpath= create delete");
    }
}

static void complete_api_version(Completions *completions)
{
    const Kind *kind = kind_by_alias(first_argument(completions), NULL);
    for (size_t i = 0; kind && i < G_N_ELEMENTS(kind->versions) && kind->versions[i]; i++) {
        g_autofree char *version = kind_api_version(kind, kind->versions[i]);
        completions_add(completions, version, " ", NULL);
    }
}

static const struct {
    const Command *command;
    guint max_arguments;
    const char *choices;
    void (*complete)(Completions *completions);
} argument_rules[] = {
    { &get_command, G_MAXUINT, NULL, complete_objects },
    { &describe_command, G_MAXUINT, NULL, complete_objects },
    { &delete_command, G_MAXUINT, NULL, complete_objects },
    { &wait_command, G_MAXUINT, NULL, complete_objects },
    { &annotate_command, G_MAXUINT, NULL, complete_annotate },
    { &scale_command, G_MAXUINT, NULL, complete_scale },
    { &rollout_command, G_MAXUINT, NULL, complete_rollout },
    { &start_command, G_MAXUINT, NULL, complete_machines },
    { &stop_command, G_MAXUINT, NULL, complete_machines },
    { &restart_command, G_MAXUINT, NULL, complete_machines },
    { &logs_command, 1, NULL, complete_machines },
    { &console_command, 1, NULL, complete_machines },
    { &migrate_command, 1, NULL, complete_machines },
    { &peer_command, 2, NULL, complete_peer },
    { &cluster_command, 1, "manifests join fence", NULL },
    { &create_command, 1, "instance", NULL },
    { &image_command, 3, NULL, complete_image },
    { &inspect_command, 1, "host gpus storage", complete_kind_name },
    { &explain_command, 1, NULL, completions_add_fields },
};

/* The first matching rule applies. */
static const struct {
    const Command *command; /* NULL matches any command. */
    const char *flag;       /* The long name, or the placeholder for the flag's value. */
    const char *choices;
    void (*complete)(Completions *completions);
} value_rules[] = {
    { &explain_command, "output", "json yaml", NULL },
    { &inspect_command, "output", "json yaml", complete_wide },
    { &wait_command, "for", NULL, complete_condition },
    { &scale_command, "selector", NULL, complete_group_selector },
    { &rollout_command, "selector", NULL, complete_group_selector },
    { NULL, "output", "json yaml wide name", NULL },
    { NULL, "cascade", "background foreground orphan", NULL },
    { NULL, "namespace", NULL, completions_add_namespaces },
    { NULL, "selector", NULL, complete_selector },
    { NULL, "class", NULL, complete_class },
    { NULL, "to", NULL, complete_peer_name },
    { NULL, "api-version", NULL, complete_api_version },
    { NULL, "BOOL", "true false", NULL },
    { NULL, "KIND/NAME", NULL, complete_kind_name },
    { NULL, "FILE", NULL, completions_add_files },
    { NULL, "PATH", NULL, completions_add_files },
};

static void apply_rule(Completions *completions, const char *choices,
                       void (*complete)(Completions *completions))
{
    if (choices)
        completions_add_choices(completions, choices);
    if (complete)
        complete(completions);
}

static void complete_argument(Completions *completions, const Command *command)
{
    for (size_t i = 0; i < G_N_ELEMENTS(argument_rules); i++)
        if (argument_rules[i].command == command &&
            completions->arguments->len < argument_rules[i].max_arguments)
            apply_rule(completions, argument_rules[i].choices, argument_rules[i].complete);
}

static void complete_value(Completions *completions, const Command *command,
                           const GOptionEntry *flag)
{
    completions->is_value = TRUE;
    for (size_t i = 0; i < G_N_ELEMENTS(value_rules); i++) {
        const char *const names[] = { flag->long_name, flag->arg_description, NULL };
        if ((!value_rules[i].command || value_rules[i].command == command) &&
            text_index(names, value_rules[i].flag) >= 0) {
            apply_rule(completions, value_rules[i].choices, value_rules[i].complete);
            return;
        }
    }
}

static gboolean takes_next_word(const GOptionEntry *flag)
{
    return flag->arg != G_OPTION_ARG_NONE && !flag_is_boolean(flag);
}

static void complete_flag(Completions *completions, const GOptionEntry *flags)
{
    for (const GOptionEntry *flag = flags; flag->long_name; flag++) {
        g_autofree char *name = g_strconcat("--", flag->long_name, NULL);
        gboolean needs_equals = flag->arg != G_OPTION_ARG_NONE && !takes_next_word(flag);
        completions_add(completions, name, needs_equals ? "=" : " ", flag->description);
        if (flag->short_name && completions->word[0] && completions->word[1])
            completions_add(completions, (char[]){ '-', flag->short_name, '\0' }, " ",
                            flag->description);
    }
    completions_add(completions, "--help", " ", "Show the help");
}

/* Returns the flag that `word` names, or NULL. Sets `value` if the word also contains one. */
static const GOptionEntry *find_flag(const GOptionEntry *flags, const char *word,
                                     const char **value)
{
    *value = NULL;
    if (!g_str_has_prefix(word, "--")) {
        const GOptionEntry *flag = word[0] == '-' ? flag_by_letter(flags, word[1]) : NULL;
        if (flag && word[2])
            *value = word + 2 + (word[2] == '=');
        return flag;
    }
    size_t length = strcspn(word, "=");
    g_autofree char *name = g_strndup(word + 2, length - 2);
    if (word[length])
        *value = word + length + 1;
    while (flags->long_name && !g_str_equal(flags->long_name, name))
        flags++;
    return flags->long_name ? flags : NULL;
}

static void store_flag(Options *options, const GOptionEntry *flag, const char *value)
{
    if (flag->arg_data == &options->all_namespaces)
        options->all_namespaces = TRUE;
    if (flag->arg_data == &options->namespace || flag->arg_data == &options->socket)
        *(const char **)flag->arg_data = value;
}

/* Collects the options and arguments from the other words. If the word at the cursor is a flag's
 * value, returns that flag. */
static const GOptionEntry *parse_words(Completions *completions, const GOptionEntry *flags,
                                       char **words, const char *command_name)
{
    const GOptionEntry *cursor_flag = NULL;
    gboolean is_past_cursor = FALSE;
    for (char **word = words; *word; word++) {
        const char *value;
        const GOptionEntry *flag = find_flag(flags, *word, &value);
        if (flag && !value && takes_next_word(flag) && *word != completions->word && word[1])
            value = *++word;
        if (*word == completions->word) {
            is_past_cursor = TRUE;
            cursor_flag = value ? flag : NULL;
            g_string_append_len(completions->prefix, *word, cursor_flag ? value - *word : 0);
        } else if (flag) {
            store_flag(&completions->options, flag, value);
        } else if (!is_past_cursor && **word != '-' && *word != command_name) {
            g_ptr_array_add(completions->arguments, *word);
        }
    }
    return cursor_flag;
}

static void complete_command(Completions *completions)
{
    for (size_t i = 0; commands[i]; i++)
        completions_add(completions, commands[i]->name, " ", commands[i]->summary);
    if (!completions->arguments->len)
        completions_add(completions, "help", " ", "Show the help");
}

static void complete_word(Completions *completions, char **words, int cursor)
{
    static const Command no_command = { .flags = "namespace socket config" };
    int at = command_find_name(cursor, words);
    const Command *command = at < cursor ? command_by_name(words[at]) : NULL;
    g_autofree GOptionEntry *flags =
        command_flags(command ? command : &no_command, &completions->options);
    const GOptionEntry *flag = parse_words(completions, flags, words, command ? words[at] : NULL);
    gboolean wants_flag = *completions->word == '-' || (command && !command->arguments);

    if (flag)
        complete_value(completions, command, flag);
    else if (wants_flag)
        complete_flag(completions, flags);
    else if (command)
        complete_argument(completions, command);
    else if (at >= cursor || (cursor == 1 && g_str_equal(words[0], "help")))
        complete_command(completions);
    if (wants_flag && cursor == 0)
        completions_add(completions, "--version", " ", "Show the version");
}

/* The word at the cursor may lack its closing quote. */
static char *unquote(const char *word)
{
    static const char *const closing_quotes[] = { "", "\"", "'" };
    const char *home = g_str_has_prefix(word, "~/") ? g_get_home_dir() : "";
    for (size_t i = 0; i < G_N_ELEMENTS(closing_quotes); i++) {
        g_autofree char *closed = g_strconcat(word + (*home != '\0'), closing_quotes[i], NULL);
        g_autofree char *plain = g_shell_unquote(closed, NULL);
        if (plain)
            return g_strconcat(home, plain, NULL);
    }
    return g_strdup(word);
}

int complete_line(char **words)
{
    guint count = g_strv_length(words);
    guint64 index = 0;
    if (count < 2 || !g_ascii_string_to_unsigned(words[0], 10, 1, count - 1, &index, NULL)) {
        g_set_prgname("dvpnode");
        return say_usage("__complete takes the index of a word, then the words");
    }
    g_auto(GStrv) plain = g_new0(char *, count);
    for (guint i = 1; i < count; i++)
        plain[i - 1] = unquote(words[i]);

    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_autoptr(GString) prefix = g_string_new(NULL);
    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Completions completions = {
        .arguments = arguments, .word = plain[index - 1], .prefix = prefix, .printed = printed
    };
    complete_word(&completions, plain, (int)index - 1);
    return EXIT_SUCCESS;
}
