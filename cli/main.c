#include <locale.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"

static const Command *const commands[] = {
    &apply_command,   &create_command, &get_command,     &describe_command, &delete_command,
    &wait_command,    &start_command,  &stop_command,    &restart_command,  &logs_command,
    &console_command, &image_command,  &inspect_command, &explain_command,  &validate_command,
    &render_command,  &proxy_command,  &serve_command,   &shutdown_command,
};

static void print_help(FILE *stream)
{
    (void)fputs("dvpnode turns DVPInstanceClasses into virtual machines on this host.\n\n"
                "Usage: dvpnode COMMAND [OPTION...]\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(stream, "  %-10s %.*s\n", commands[i]->name,
                      (int)strcspn(commands[i]->summary, "\n"), commands[i]->summary);
    (void)fputs(
        "\n`dvpnode COMMAND --help` tells more, and `dvpnode --version` gives the version.\n"
        "The exit status is 0 for success, 1 for failure and 2 for a wrong call.\n",
        stream);
}

/* As with kubectl, options may come before the command. Returns the index of its name. */
static int find_name(int count, char **words)
{
    static const char *const with_value[] = { "-n", "--namespace", "--socket", "--config", NULL };
    int at = 0;
    while (at < count && words[at][0] == '-')
        at += text_index(with_value, words[at]) >= 0 ? 2 : 1;
    return at;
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
    if (count == 2 && g_str_equal(words[0], "help"))
        words[0] = "--help";
    int at = find_name(count, words);
    if (at >= count) {
        print_help(stderr);
        return EXIT_USAGE;
    }

    const char *name = words[at], *names[G_N_ELEMENTS(commands) + 1] = { NULL };
    memmove(words + at, words + at + 1, (size_t)(count - at) * sizeof *words);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(commands[i]->name, name))
            return command_run(commands[i], words);
        names[i] = commands[i]->name;
    }
    const char *nearest = text_nearest(name, names);
    g_set_prgname("dvpnode");
    return nearest ? say_usage("\"%s\" is not a command; did you mean %s?", name, nearest)
                   : say_usage("\"%s\" is not a command", name);
}

int main(int argc, char **argv)
{
    /* GLib prints its help in the locale's character set. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    int status = run(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("error: cannot write the output");
        return EXIT_FAILURE;
    }
    return status;
}
