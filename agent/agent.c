#include "agent/agent.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <glib-unix.h>

#include "agent/controllers.h"
#include "agent/controllers/vm/events.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/shutdown.h"
#include "agent/migration/startup.h"
#include "agent/recovery/backup.h"
#include "agent/recovery/record.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/clock_jump.h"
#include "agent/runtime/enqueue.h"
#include "agent/service.h"
#include "base/file.h"

static void on_change(const Object *before, const Object *after, gpointer data)
{
    Agent *agent = data;
    Runtime *runtime = &agent->runtime;
    /* This comes first, because the order in which it enqueues VMs decides which gets a GPU. */
    gpu_pool_notice_change(runtime, before, after);
    enqueue_for_change(runtime, before, after);
    allocator_notice_change(agent->host.allocator, before, after);
    shutdown_notice_change(runtime, before, after);
    expiry_schedule(agent->expiry, after);
    if (!after)
        recovery_record_notice_removal(runtime, before);
    metrics_notice_change(agent->backend.metrics, before, after);
}

static void on_load(const Object *object, gpointer data)
{
    Agent *agent = data;
    if (object_kind(object)->id == KIND_VM)
        allocator_await_refresh(agent->host.allocator, as_vm(object));
    recovery_record_notice_load(&agent->runtime, object);
}

static void on_commit(const Change *change, gpointer data)
{
    Agent *agent = data;
    history_add(agent->backend.history, change);
    recovery_record_notice_commit(&agent->runtime, change);
    timer_set(agent->backend.pump, 0);
}

static void on_task(Task *task, gpointer data)
{
    Agent *agent = data;
    if (clock_jump_adjust(&agent->runtime, &agent->clock_offset_us))
        expiry_sweep_now(agent->expiry);
    reconcile(&agent->runtime, task);
}

static gboolean on_mounts_changed(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                                  gpointer runtime)
{
    enqueue_kind(runtime, KIND_STORAGE_CLASS);
    return G_SOURCE_CONTINUE;
}

void agent_clear(Agent *agent)
{
    Runtime *runtime = &agent->runtime;
    g_clear_pointer(&agent->server, server_stop);
    /* A libvirt call cannot be interrupted, and the agent is safe to kill at any point. */
    if ((runtime->workers && !workers_stop(runtime->workers)) ||
        (agent->controllers.peering && !peering_stop(agent->controllers.peering)))
        _exit(EXIT_SUCCESS);
    g_clear_pointer(&agent->backend.metrics, metrics_free);
    g_clear_pointer(&agent->host.gpus, gpu_pool_free);
    g_clear_pointer(&agent->host.hypervisor, hypervisor_free);
    g_clear_pointer(&agent->host.allocator, allocator_free);
    g_clear_pointer(&agent->expiry, expiry_free);
    g_clear_pointer(&runtime->queue, work_queue_free);
    g_clear_pointer(&agent->backend.history, history_free);
    g_clear_pointer(&runtime->relations, relations_free);
    g_clear_pointer(&runtime->store, store_close);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, agent_clear)

gboolean agent_start(Agent *agent, const Config *config, const Driver *driver, const char *boot_id,
                     GError **error)
{
    Runtime *runtime = &agent->runtime;
    HostState *host = &agent->host;
    ApiBackend *backend = &agent->backend;
    *agent = (Agent){
        .runtime = { config, &agent->controllers, driver },
        .host = { runtime, boot_id, g_get_monotonic_time() },
        .controllers = agent_controllers,
        .backend = { runtime, host },
        .clock_offset_us = clock_jump_offset_us(),
    };
    agent->controllers.host = host;
    if (!config_create_dirs(config, error))
        return FALSE;
    runtime->store = backup_open_store(config, error);
    agent->server = runtime->store ? server_start(backend, error) : NULL;
    if (!agent->server)
        return FALSE;

    runtime->relations = relations_new();
    runtime->workers = workers_new();
    runtime->queue = work_queue_new(runtime->store, runtime->workers, on_task, agent);
    host->allocator = allocator_new(runtime, host->boot_id);
    agent->expiry = expiry_new(runtime);
    backend->history = history_new(store_revision(runtime->store));
    backend->metrics = metrics_new(host, backend->pump);
    store_listen(runtime->store, &(StoreListener){ on_change, on_commit, agent, on_load });
    if (!builtins_ensure(runtime, error))
        return FALSE;
    host->hypervisor = hypervisor_new(host, &machine_hypervisor_listener);
    host->gpus = gpu_pool_new(runtime, host->boot_id);
    backend->peering = agent->controllers.peering = peering_new(host);
    return TRUE;
}

gboolean agent_run(const Config *config, GError **error)
{
    (void)signal(SIGPIPE, SIG_IGN);
    /* A reload signal that arrives before the main loop runs must not kill the agent. */
    (void)signal(SIGHUP, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);

    g_autoptr(GPtrArray) reloaded_configs =
        g_ptr_array_new_with_free_func((GDestroyNotify)config_free);
    g_autofree char *boot_id = shutdown_read_boot_id(error);
    Driver driver = driver_for_libvirt(config->libvirt_uri);
    g_auto(Agent) agent = { 0 };
    if (!boot_id || !agent_start(&agent, config, &driver, boot_id, error))
        return FALSE;
    g_auto(Descriptor) mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    g_unix_fd_add(mounts, G_IO_PRI, on_mounts_changed, &agent.runtime);
    service_run(&agent, reloaded_configs);
    server_drain(agent.server);
    return TRUE;
}
