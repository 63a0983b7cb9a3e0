#include "cli/complete.h"

#include "api/object.h"
#include "base/text.h"
#include "cli/completions.h"
#include "cli/dispatch.h"
#include "cli/output/terminal.h"
#include "model/membership.h"

static const char *first_argument(const Offers *offers)
{
    return offers->arguments->len ? offers->arguments->pdata[0] : "";
}

/* The kinds in KIND[,KIND] or KIND/NAME. */
static char *named_kinds(const Offers *offers)
{
    return g_strndup(first_argument(offers), strcspn(first_argument(offers), "/"));
}

static void complete_objects(Offers *offers)
{
    if (strchr(offers->arguments->len ? first_argument(offers) : offers->word, '/')) {
        offer_labelled(offers, NULL);
    } else if (offers->arguments->len) {
        offer_names(offers, first_argument(offers));
    } else {
        offers_settle(offers, ',');
        offer_kinds(offers, NULL, " ");
        offer(offers, "all", " ", "Groups, instances, machines, disks and images");
    }
}

static gboolean is_machine(KindId kind)
{
    return kind == KIND_VM || kind == KIND_INSTANCE;
}

static void complete_machines(Offers *offers)
{
    if (strchr(offers->word, '/'))
        offer_labelled(offers, is_machine);
    else
        offer_names(offers, "vm");
}

static gboolean is_group(KindId kind)
{
    return kind == KIND_INSTANCE_GROUP;
}

/* `first` is the number of arguments before those that name groups. */
static void complete_groups_from(Offers *offers, guint first)
{
    const char *begun = offers->arguments->len > first ? offers->arguments->pdata[first] : NULL;
    const Kind *kind = begun ? kind_by_alias(begun, NULL) : NULL;
    gboolean is_labelled = strchr(begun ? begun : offers->word, '/') != NULL;
    if (is_labelled || !begun)
        offer_labelled(offers, is_group);
    if (!is_labelled && (!begun || (kind && is_group(kind->id))))
        offer_names(offers, "group");
}

static void complete_scale(Offers *offers)
{
    complete_groups_from(offers, 0);
}

static void complete_rollout(Offers *offers)
{
    if (offers->arguments->len)
        complete_groups_from(offers, 1);
    else
        offer_choices(offers, "status pause resume");
}

static void complete_group_selector(Offers *offers)
{
    offer_selectors(offers, "group");
}

static void complete_annotate(Offers *offers)
{
    if (!g_str_has_prefix(offers->word, "dvpnode.io/"))
        complete_objects(offers);
    if (offers->arguments->len && g_str_has_prefix(offers->word, "dvpnode."))
        offer_choices(offers,
                      APPROVED_ANNOTATION "=true " REMOVAL_ANNOTATION "=First " REMOVAL_ANNOTATION
                                          "=Never " DRAINED_ANNOTATION "=true " UNHEALTHY_ANNOTATION
                                          "= " PAUSED_ANNOTATION "=true");
}

static void complete_wide(Offers *offers)
{
    if (offers->arguments->len && g_str_equal(offers->arguments->pdata[0], "gpus"))
        offer_choices(offers, "wide");
}

static void complete_image(Offers *offers)
{
    if (offers->arguments->len == 0)
        offer_choices(offers, "upload");
    else if (offers->arguments->len == 1)
        offer_files(offers);
    else
        offer_labelled(offers, kind_takes_uploads);
}

static void complete_peer_name(Offers *offers)
{
    offer_names(offers, "peer");
}

static void complete_peer(Offers *offers)
{
    if (offers->arguments->len == 0)
        offer_choices(offers, "add list remove fence");
    else if (text_matches(first_argument(offers), "^(remove|fence)$"))
        complete_peer_name(offers);
}

static void complete_subject(Offers *offers)
{
    offer_labelled(offers, NULL);
}

static void complete_class(Offers *offers)
{
    offer_names(offers, "class");
}

static void complete_selector(Offers *offers)
{
    g_autofree char *aliases = named_kinds(offers);
    offer_selectors(offers, aliases);
}

static void complete_condition(Offers *offers)
{
    g_autofree char *aliases = named_kinds(offers);
    if (g_str_has_prefix(offers_rest(offers), "condition=") && offers_settle(offers, '=')) {
        offer_choices(offers, "Ready Running");
        offer_conditions(offers, aliases);
    } else {
        offer_choices(offers, "condition= jsonpath= create delete");
    }
}

static void complete_api_version(Offers *offers)
{
    const Kind *kind = kind_by_alias(first_argument(offers), NULL);
    for (size_t i = 0; kind && i < G_N_ELEMENTS(kind->versions) && kind->versions[i]; i++) {
        g_autofree char *version = kind_api_version(kind, kind->versions[i]);
        offer(offers, version, " ", NULL);
    }
}

static const struct {
    const Command *command;
    guint most_arguments;
    const char *choices;
    void (*complete)(Offers *offers);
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
    { &inspect_command, 1, "host gpus storage", complete_subject },
    { &explain_command, 1, NULL, offer_fields },
};

/* The first that fits holds. */
static const struct {
    const Command *command; /* NULL for any. */
    const char *flag;       /* Its long name, or the placeholder for its value. */
    const char *choices;
    void (*complete)(Offers *offers);
} value_rules[] = {
    { &explain_command, "output", "json yaml", NULL },
    { &inspect_command, "output", "json yaml", complete_wide },
    { &wait_command, "for", NULL, complete_condition },
    { &scale_command, "selector", NULL, complete_group_selector },
    { &rollout_command, "selector", NULL, complete_group_selector },
    { NULL, "output", "json yaml wide name", NULL },
    { NULL, "cascade", "background foreground orphan", NULL },
    { NULL, "namespace", NULL, offer_namespaces },
    { NULL, "selector", NULL, complete_selector },
    { NULL, "class", NULL, complete_class },
    { NULL, "to", NULL, complete_peer_name },
    { NULL, "api-version", NULL, complete_api_version },
    { NULL, "BOOL", "true false", NULL },
    { NULL, "KIND/NAME", NULL, complete_subject },
    { NULL, "FILE", NULL, offer_files },
    { NULL, "PATH", NULL, offer_files },
};

static void follow_rule(Offers *offers, const char *choices, void (*complete)(Offers *offers))
{
    if (choices)
        offer_choices(offers, choices);
    if (complete)
        complete(offers);
}

static void complete_argument(Offers *offers, const Command *command)
{
    for (size_t i = 0; i < G_N_ELEMENTS(argument_rules); i++)
        if (argument_rules[i].command == command &&
            offers->arguments->len < argument_rules[i].most_arguments)
            follow_rule(offers, argument_rules[i].choices, argument_rules[i].complete);
}

static void complete_value(Offers *offers, const Command *command, const GOptionEntry *flag)
{
    offers->is_value = TRUE;
    for (size_t i = 0; i < G_N_ELEMENTS(value_rules); i++) {
        const char *const names[] = { flag->long_name, flag->arg_description, NULL };
        if ((!value_rules[i].command || value_rules[i].command == command) &&
            text_index(names, value_rules[i].flag) >= 0) {
            follow_rule(offers, value_rules[i].choices, value_rules[i].complete);
            return;
        }
    }
}

static gboolean takes_next_word(const GOptionEntry *flag)
{
    return flag->arg != G_OPTION_ARG_NONE && !flag_is_boolean(flag);
}

static void complete_flag(Offers *offers, const GOptionEntry *flags)
{
    for (const GOptionEntry *flag = flags; flag->long_name; flag++) {
        g_autofree char *name = g_strconcat("--", flag->long_name, NULL);
        gboolean joins_value = flag->arg != G_OPTION_ARG_NONE && !takes_next_word(flag);
        offer(offers, name, joins_value ? "=" : " ", flag->description);
        if (flag->short_name && offers->word[0] && offers->word[1])
            offer(offers, (char[]){ '-', flag->short_name, '\0' }, " ", flag->description);
    }
    offer(offers, "--help", " ", "Show the help");
}

/* The flag that `word` names, or NULL. `value` is set to one that the word itself holds. */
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

static void note_flag(Options *options, const GOptionEntry *flag, const char *value)
{
    if (flag->arg_data == &options->all_namespaces)
        options->all_namespaces = TRUE;
    if (flag->arg_data == &options->namespace || flag->arg_data == &options->socket)
        *(const char **)flag->arg_data = value;
}

/* Notes what the other words say. Returns the flag whose value the one at the cursor is. */
static const GOptionEntry *read_words(Offers *offers, const GOptionEntry *flags, char **words,
                                      const char *command_name)
{
    const GOptionEntry *open_flag = NULL;
    gboolean is_past_cursor = FALSE;
    for (char **word = words; *word; word++) {
        const char *value;
        const GOptionEntry *flag = find_flag(flags, *word, &value);
        if (flag && !value && takes_next_word(flag) && *word != offers->word && word[1])
            value = *++word;
        if (*word == offers->word) {
            is_past_cursor = TRUE;
            open_flag = value ? flag : NULL;
            g_string_append_len(offers->head, *word, open_flag ? value - *word : 0);
        } else if (flag) {
            note_flag(&offers->options, flag, value);
        } else if (!is_past_cursor && **word != '-' && *word != command_name) {
            g_ptr_array_add(offers->arguments, *word);
        }
    }
    return open_flag;
}

static void complete_command(Offers *offers)
{
    for (size_t i = 0; commands[i]; i++)
        offer(offers, commands[i]->name, " ", commands[i]->summary);
    if (!offers->arguments->len)
        offer(offers, "help", " ", "Show the help");
}

static void complete_word(Offers *offers, char **words, int cursor)
{
    static const Command no_command = { .flags = "namespace socket config" };
    int at = command_find_name(cursor, words);
    const Command *command = at < cursor ? command_by_name(words[at]) : NULL;
    g_autofree GOptionEntry *flags =
        command_flags(command ? command : &no_command, &offers->options);
    const GOptionEntry *flag = read_words(offers, flags, words, command ? words[at] : NULL);
    gboolean wants_flag = *offers->word == '-' || (command && !command->arguments);

    if (flag)
        complete_value(offers, command, flag);
    else if (wants_flag)
        complete_flag(offers, flags);
    else if (command)
        complete_argument(offers, command);
    else if (at >= cursor || (cursor == 1 && g_str_equal(words[0], "help")))
        complete_command(offers);
    if (wants_flag && cursor == 0)
        offer(offers, "--version", " ", "Show the version");
}

/* The word at the cursor may lack its closing quote. */
static char *unquote(const char *word)
{
    static const char *const closers[] = { "", "\"", "'" };
    const char *home = g_str_has_prefix(word, "~/") ? g_get_home_dir() : "";
    for (size_t i = 0; i < G_N_ELEMENTS(closers); i++) {
        g_autofree char *closed = g_strconcat(word + (*home != '\0'), closers[i], NULL);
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
        return say_usage("__complete takes the number of a word, and the words");
    }
    g_auto(GStrv) plain = g_new0(char *, count);
    for (guint i = 1; i < count; i++)
        plain[i - 1] = unquote(words[i]);

    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(GHashTable) offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Offers offers = {
        .arguments = arguments, .word = plain[index - 1], .head = head, .offered = offered
    };
    complete_word(&offers, plain, (int)index - 1);
    return EXIT_SUCCESS;
}
