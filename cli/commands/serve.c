/* dvpnode serve: runs the agent. */
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/runtime/journal.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"
#include "net/network_state.h"

enum {
    WANTED_DESCRIPTORS = 8192,
};

static gboolean only_check;

static const GOptionEntry own_flags[] = {
    { "check", 0, 0, G_OPTION_ARG_NONE, &only_check, "Validate the configuration and exit", NULL },
    { 0 },
};

/* The default limit of 1,024 is too low for all connections and consoles. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(MAX(limit.rlim_cur, WANTED_DESCRIPTORS), limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int serve(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(options->config, &error);
    if (!config)
        return say_failure(error);
    if (only_check)
        return config->bridge ||
                       network_state_check_configured(config->network_name, config->subnet, &error)
                   ? EXIT_SUCCESS
                   : say_failure(error);
    /* QEMU and dnsmasq read some agent files as other users. Private files set their own mode. */
    umask(022);
    raise_descriptor_limit();
    journal_setup();
    return agent_run(config, &error) ? EXIT_SUCCESS : say_failure(error);
}

const Command serve_command = {
    .name = "serve",
    .summary = "Run the agent.\n"
               "The agent exits on SIGTERM or SIGINT, and the VMs keep running.\n"
               "SIGHUP reloads the configuration.",
    .examples = "  dvpnode serve --config /etc/dvpnode/dvpnode.conf\n",
    .flags = "config",
    .own_flags = own_flags,
    .run = serve,
};
