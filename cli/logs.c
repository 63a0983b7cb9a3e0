#include <stdio.h>

#include "base/text.h"
#include "cli/targets.h"
#include "cli/terminal.h"

/* The guest wrote it, so it must not steer the operator's terminal. */
static GString *tame(const GString *log)
{
    g_autoptr(GRegex) noise =
        g_regex_new("\\e\\[[0-?]*[ -/]*[@-~]|\\ec|\\r|\\x00", G_REGEX_RAW, 0, NULL);
    g_autofree char *bare =
        g_regex_replace_literal(noise, log->str, (gssize)log->len, 0, "", 0, NULL);
    g_autofree char *printable = text_printable(bare, "\n\t");
    return g_string_new(printable);
}

static size_t start_of_tail(const GString *log, int lines)
{
    size_t start = log->len;
    for (; lines > 0 && start > 0; lines--) {
        const char *end = memrchr(log->str, '\n', start - 1);
        start = end ? (size_t)(end - log->str) + 1 : 0;
    }
    return start;
}

static int logs(const Options *options)
{
    g_auto(GStrv) names = targets_machine_names(options);
    if (!names)
        return EXIT_USAGE;
    if (names[1])
        return say_usage("give the name of one virtual machine");

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autofree char *machine =
        kind_path(&kinds[KIND_VM], NULL, options_namespace(options), names[0]);
    g_autofree char *path = g_strconcat(machine, "/log", NULL);
    g_autoptr(GString) raw = client_get_bytes(client, path, &error);
    if (!raw)
        return say_failure(error);
    g_autoptr(GString) tamed = options->raw ? NULL : tame(raw);
    const GString *log = tamed ? tamed : raw;
    size_t start = options->tail < 0 ? 0 : start_of_tail(log, options->tail);
    (void)fwrite(log->str + start, 1, log->len - start, stdout);
    return EXIT_SUCCESS;
}

const Command logs_command = {
    .name = "logs",
    .arguments = "NAME",
    .summary = "Print what a virtual machine has written to its serial port.\n"
               "An instance's machine has the instance's name.",
    .examples = "  dvpnode logs worker-1 --tail 20\n",
    .flags = "namespace tail raw socket",
    .run = logs,
};
