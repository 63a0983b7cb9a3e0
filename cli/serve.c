#include <sys/stat.h>

#include "agent/agent.h"
#include "cli/command.h"
#include "cli/terminal.h"

static void write_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
                      gpointer data G_GNUC_UNUSED)
{
    if (level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO))
        return;
    say("%s%s",
        level & G_LOG_LEVEL_MESSAGE   ? ""
        : level & G_LOG_LEVEL_WARNING ? "warning: "
                                      : "internal error: ",
        message);
}

static int serve(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(options->config, &error);
    /* QEMU and dnsmasq read some of its files as other users. Private ones get their own mode. */
    umask(022);
    g_log_set_default_handler(write_log, NULL);
    return config && agent_run(config, &error) ? EXIT_SUCCESS : say_failure(error);
}

const Command serve_command = {
    .name = "serve",
    .summary = "Run the agent.\n"
               "It ends on SIGTERM or SIGINT, and the virtual machines keep running.",
    .examples = "  dvpnode serve --config /etc/dvpnode/dvpnode.conf\n",
    .flags = "config",
    .run = serve,
};
