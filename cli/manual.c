/* write-manual OVERVIEW SETTINGS CONFIGURATION DIRECTORY
 *
 * A build tool that fills in the two templates in man/ and writes a page for each command, so that
 * the manual matches the help and the comments in the configuration file. */
#include <stdio.h>

#include "api/kinds.h"
#include "cli/dispatch.h"
#include "cli/output/terminal.h"

static void add_text(GString *page, const char *text)
{
    gboolean is_code = FALSE;
    if (*text == '.' && page->str[page->len - 1] == '\n')
        g_string_append(page, "\\&");
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '^'  ? "\\(ha"
                             : *text == '~'  ? "\\(ti"
                             : *text == '`'  ? (is_code ? "\\fR" : "\\fB")
                                             : (char[]){ *text, '\0' };
        is_code ^= *text == '`';
        g_string_append(page, escape);
    }
}

/* Appends the roff in `markup`, replacing each % with the next argument, escaped. */
static void add(GString *page, const char *markup, ...)
{
    va_list texts;
    va_start(texts, markup);
    for (; *markup; markup++) {
        if (*markup == '%')
            add_text(page, va_arg(texts, const char *));
        else
            g_string_append_c(page, *markup);
    }
    va_end(texts);
}

static void add_lines(GString *page, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line))
            add(page, "%\n", *line);
}

static char *first_line(const char *text)
{
    return g_strndup(text, strcspn(text, "\n"));
}

static void add_flags(GString *page, const Command *command)
{
    Options unused;
    g_autofree GOptionEntry *flags = command_flags(command, &unused);
    for (const GOptionEntry *flag = flags; flag->long_name; flag++) {
        add(page, ".TP\n");
        if (flag->short_name)
            add(page, "\\fB\\-%\\fR, ", (char[]){ flag->short_name, '\0' });
        add(page, "\\fB\\-\\-%\\fR", flag->long_name);
        if (flag->arg_description)
            add(page, "=\\fI%\\fR", flag->arg_description);
        add(page, "\n%\n", flag->description);
    }
    add(page, ".TP\n\\fB\\-h\\fR, \\fB\\-\\-help\\fR\nShow the help\n");
}

static GString *command_page(const Command *command)
{
    GString *page = g_string_new(".TH ");
    g_autofree char *title = g_ascii_strup(command->name, -1);
    g_autofree char *purpose = first_line(command->summary);
    purpose[0] = g_ascii_tolower(purpose[0]);
    if (g_str_has_suffix(purpose, "."))
        purpose[strlen(purpose) - 1] = '\0';

    add(page, "DVPNODE\\-% 1 \"\" \"dvpnode %\" \"dvpnode manual\"\n.nh\n.ad l\n", title,
        DVPNODE_VERSION);
    add(page, ".SH NAME\ndvpnode\\-% \\- %\n", command->name, purpose);
    add(page, ".SH SYNOPSIS\n\\fBdvpnode %\\fR [\\fIOPTION\\fR...]\n", command->name);
    add_lines(page, command->arguments ? command->arguments : "");
    add(page, ".SH DESCRIPTION\n");
    add_lines(page, command->summary);
    add(page, ".SH OPTIONS\n");
    add_flags(page, command);
    add(page, ".SH EXIT STATUS\n0 for success, 1 for failure and 2 for a usage error.\n");
    add(page, ".SH EXAMPLES\n.EX\n");
    add_lines(page, command->examples);
    add(page, ".EE\n.SH SEE ALSO\n\\fBdvpnode\\fR(1)\n");
    return page;
}

static GString *list_commands(void)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; commands[i]; i++) {
        g_autofree char *purpose = first_line(commands[i]->summary);
        add(list, ".TP\n\\fBdvpnode\\-%\\fR(1)\n%\n", commands[i]->name, purpose);
    }
    return list;
}

static GString *list_kinds(void)
{
    GString *list = g_string_new(NULL);
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        add(list, ".TP\n\\fB%\\fR", kind->name);
        if (kind->short_name)
            add(list, ", \\fB%\\fR", kind->short_name);
        add(list, "\n");
        add_lines(list, json_text_at(kind_schema(kind, NULL), "description"));
    }
    return list;
}

/* A comment describes the commented-out setting below it or, if there is none, its group. */
static GString *list_settings(const char *configuration)
{
    GString *list = g_string_new(NULL);
    g_autoptr(GString) comment = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(configuration, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "# ")) {
            g_string_append_printf(comment, "%s\n", *line + 2);
            continue;
        }
        if (**line == '[')
            add(list, ".SS %\n", *line);
        else if (**line == '#' && (*line)[1])
            add(list, ".TP\n\\fB%\\fR\n", *line + 1);
        /* Skip comments before the first group: they describe the file, as the template does. */
        if (list->len)
            add_lines(list, comment->str);
        g_string_truncate(comment, 0);
    }
    return list;
}

static GString *read_file(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        g_error("%s", error->message);
    return g_string_new(text);
}

/* Replaces `placeholder` with `text`, and frees `text`. */
static void fill_in(GString *page, const char *placeholder, GString *text)
{
    g_string_replace(page, placeholder, text->str, 0);
    g_string_free(text, TRUE);
}

static void write_page(const char *root, const char *name, const char *section, GString *page)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *dir = g_strdup_printf("%s/man%s", root, section);
    g_autofree char *path = g_strdup_printf("%s/%s.%s", dir, name, section);
    g_string_replace(page, "@VERSION@", DVPNODE_VERSION, 0);
    g_mkdir_with_parents(dir, 0755);
    if (!g_file_set_contents(path, page->str, -1, &error))
        g_error("%s", error->message);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        (void)fputs("usage: write-manual OVERVIEW SETTINGS CONFIGURATION DIRECTORY\n", stderr);
        return EXIT_USAGE;
    }
    const char *root = argv[4];
    g_autoptr(GString) overview = read_file(argv[1]), settings = read_file(argv[2]);
    g_autoptr(GString) configuration = read_file(argv[3]);
    fill_in(overview, "@COMMANDS@\n", list_commands());
    fill_in(overview, "@KINDS@\n", list_kinds());
    fill_in(settings, "@SETTINGS@\n", list_settings(configuration->str));
    write_page(root, "dvpnode", "1", overview);
    write_page(root, "dvpnode.conf", "5", settings);
    for (size_t i = 0; commands[i]; i++) {
        g_autofree char *name = g_strconcat("dvpnode-", commands[i]->name, NULL);
        g_autoptr(GString) page = command_page(commands[i]);
        write_page(root, name, "1", page);
    }
    return EXIT_SUCCESS;
}
