/* dvpnode cordon and uncordon: control whether the host accepts new VMs. */
#include "api/object.h"
#include "cli/commands/commands.h"
#include "cli/common/host.h"
#include "cli/output/terminal.h"

static int edit_host(const Options *options, Host *(*edit)(Client *client, GError **error),
                     const char *outcome)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(Host) host = edit(client, &error);
    if (!host)
        return say_failure(error);
    print_line("host/%s %s", object_name(host), outcome);
    return EXIT_SUCCESS;
}

static int cordon(const Options *options)
{
    return edit_host(options, host_cordon, "cordoned");
}

static int uncordon(const Options *options)
{
    return edit_host(options, host_uncordon, "uncordoned");
}

const Command cordon_command = {
    .name = "cordon",
    .summary = "Keep new VMs off this host, including VMs migrating from its peers.\n"
               "VMs that are already here keep running, and can be started and stopped.",
    .examples = "  dvpnode cordon\n",
    .flags = "socket",
    .run = cordon,
};

const Command uncordon_command = {
    .name = "uncordon",
    .summary = "Let this host accept VMs again, after cordon or drain.\n"
               "VMs that `drain --stop` stopped may run again.\n"
               "VMs that migrated away stay where they are.",
    .examples = "  dvpnode uncordon\n",
    .flags = "socket",
    .run = uncordon,
};
