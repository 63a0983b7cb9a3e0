#include "agent/service.h"

#include <glib-unix.h>
#include <systemd/sd-daemon.h>

#include "agent/host/gpu_pool.h"
#include "agent/runtime/enqueue.h"
#include "agent/runtime/expiry.h"

enum {
    PINGS_PER_WATCHDOG_PERIOD = 3,
};

typedef struct {
    Agent *agent;
    GPtrArray *configs;
} Service;

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static gboolean ping_watchdog(gpointer data G_GNUC_UNUSED)
{
    sd_notify(FALSE, "WATCHDOG=1");
    return G_SOURCE_CONTINUE;
}

static void apply_config(Agent *agent, Config *config)
{
    g_autofree char *need_restart = config_keep_restart_settings(config, agent->runtime.config);
    if (need_restart)
        g_warning("a change of %s requires a restart of the agent", need_restart);
    agent->runtime.config = config;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        enqueue_kind(&agent->runtime, kind);
    gpu_pool_rescan(agent->host.gpus);
    expiry_sweep_now(agent->expiry);
    g_message("the configuration is reloaded");
}

static gboolean reload(gpointer data)
{
    const Service *service = data;
    g_autoptr(GError) error = NULL;
    sd_notify(FALSE, "RELOADING=1");
    Config *config = config_load(service->agent->runtime.config->path, &error);
    if (config) {
        g_ptr_array_add(service->configs, config);
        apply_config(service->agent, config);
    } else {
        g_warning("the settings stay as they were: %s", error->message);
    }
    sd_notify(FALSE, "READY=1");
    return G_SOURCE_CONTINUE;
}

void service_run(Agent *agent, GPtrArray *configs)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    Service service = { agent, configs };
    guint reload_source = g_unix_signal_add(SIGHUP, reload, &service);
    g_unix_signal_add(SIGTERM, quit, loop);
    g_unix_signal_add(SIGINT, quit, loop);
    uint64_t period_us = 0;
    if (sd_watchdog_enabled(TRUE, &period_us) > 0)
        g_timeout_add_full(G_PRIORITY_HIGH, period_us / 1000 / PINGS_PER_WATCHDOG_PERIOD,
                           ping_watchdog, NULL, NULL);

    g_message("listening on %s, with the state in %s", agent->runtime.config->socket,
              agent->runtime.config->state_dir);
    sd_notify(FALSE, "READY=1");
    g_main_loop_run(loop);
    sd_notify(FALSE, "STOPPING=1");
    g_source_remove(reload_source);
    (void)signal(SIGHUP, SIG_IGN);
}
