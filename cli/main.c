/* The entry point of dvpnode: handles help and --version, and dispatches to a subcommand. */
#include <locale.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/complete.h"
#include "cli/dispatch.h"
#include "cli/output/terminal.h"

static void print_help(FILE *stream)
{
    (void)fputs("dvpnode turns DVPInstanceClasses into virtual machines on this host.\n\n"
                "Usage: dvpnode COMMAND [OPTION...]\n\nCommands:\n",
                stream);
    for (size_t i = 0; commands[i]; i++)
        (void)fprintf(stream, "  %-10s %.*s\n", commands[i]->name,
                      (int)strcspn(commands[i]->summary, "\n"), commands[i]->summary);
    (void)fputs(
        "\n`dvpnode COMMAND --help` describes a command; `dvpnode --version` prints the version.\n"
        "The exit status is 0 for success, 1 for failure and 2 for a usage error.\n",
        stream);
}

static int report_unknown_command(const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (size_t i = 0; commands[i]; i++)
        g_ptr_array_add(names, (gpointer)commands[i]->name);
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    g_set_prgname("dvpnode");
    return nearest ? say_usage("\"%s\" is not a command; did you mean %s?", name, nearest)
                   : say_usage("\"%s\" is not a command", name);
}

static int run(int count, char **words)
{
    if (count == 1 && text_index((const char *[]){ "--version", "version", NULL }, words[0]) >= 0) {
        print_line("dvpnode " DVPNODE_VERSION);
        return EXIT_SUCCESS;
    }
    if (count == 1 && text_index((const char *[]){ "--help", "-h", "help", NULL }, words[0]) >= 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (count > 0 && g_str_equal(words[0], "__complete"))
        return complete_line(words + 1);
    if (count == 2 && g_str_equal(words[0], "help"))
        words[0] = "--help";
    int at = command_find_name(count, words);
    if (at >= count) {
        print_help(stderr);
        return EXIT_USAGE;
    }

    const char *name = words[at];
    const Command *command = command_by_name(name);
    memmove(words + at, words + at + 1, (size_t)(count - at) * sizeof *words);
    return command ? command_run(command, words) : report_unknown_command(name);
}

int main(int argc, char **argv)
{
    /* GLib prints its help in the locale's character set. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    /* Abort when out of memory; jansson would otherwise return a partial copy, or NULL. */
    json_set_alloc_funcs(g_malloc, g_free);
    int status = run(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("error: cannot write the output");
        return EXIT_FAILURE;
    }
    return status;
}
