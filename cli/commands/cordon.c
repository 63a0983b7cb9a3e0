/* cordon and uncordon: whether the host takes new machines. */
#include "api/object.h"
#include "cli/commands/commands.h"
#include "cli/common/host.h"
#include "cli/output/terminal.h"

static int change(const Options *options, json_t *(*edit)(Client *client, GError **error),
                  const char *outcome)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) host = edit(client, &error);
    if (!host)
        return say_failure(error);
    print_line("host/%s %s", object_name(host), outcome);
    return EXIT_SUCCESS;
}

static int cordon(const Options *options)
{
    return change(options, host_cordon, "cordoned");
}

static int uncordon(const Options *options)
{
    return change(options, host_uncordon, "uncordoned");
}

const Command cordon_command = {
    .name = "cordon",
    .summary = "Keep new machines off this host, and those of its peers.\n"
               "The machines that are here run on, and can be started and stopped.",
    .examples = "  dvpnode cordon\n",
    .flags = "socket",
    .run = cordon,
};

const Command uncordon_command = {
    .name = "uncordon",
    .summary = "Let this host take machines again, after cordon or drain.\n"
               "Those that `drain --stop` has stopped may run again.\n"
               "Those that have moved away stay where they are.",
    .examples = "  dvpnode uncordon\n",
    .flags = "socket",
    .run = uncordon,
};
