#include "agent/agent.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <glib-unix.h>

#include "agent/apiserver/server.h"
#include "agent/controllers.h"
#include "agent/controllers/vm/events.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/shutdown.h"
#include "agent/metrics/metrics.h"
#include "agent/migration/startup.h"
#include "agent/recovery/backup.h"
#include "agent/recovery/record.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/clock_jump.h"
#include "agent/runtime/enqueue.h"
#include "agent/runtime/expiry.h"
#include "agent/runtime/reconcile.h"
#include "agent/service.h"
#include "agent/store/history.h"
#include "base/file.h"

static void on_change(const Object *before, const Object *after, gpointer data)
{
    Agent *agent = data;
    /* This comes first, because the order in which it enqueues VMs decides which gets a GPU. */
    gpu_pool_notice_change(agent, before, after);
    enqueue_for_change(agent, before, after);
    allocator_notice_change(agent->allocator, before, after);
    shutdown_notice_change(agent, before, after);
    expiry_schedule(agent, after);
    if (!after)
        recovery_record_notice_removal(agent, before);
    metrics_notice_change(agent->metrics, before, after);
}

static void on_load(const Object *object, gpointer data)
{
    Agent *agent = data;
    if (object_kind(object)->id == KIND_VM)
        allocator_await_refresh(agent->allocator, as_vm(object));
    recovery_record_notice_load(agent, object);
}

static void on_commit(const Change *change, gpointer data)
{
    Agent *agent = data;
    history_add(agent->history, change);
    recovery_record_notice_commit(agent, change);
    timer_set(server_pump(agent->server), 0);
}

static void on_task(Task *task, gpointer agent)
{
    clock_jump_adjust(agent);
    reconcile(agent, task);
}

static gboolean on_mounts_changed(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                                  gpointer agent)
{
    enqueue_kind(agent, KIND_STORAGE_CLASS);
    return G_SOURCE_CONTINUE;
}

static void agent_clear(Agent *agent)
{
    g_clear_pointer(&agent->server, server_stop);
    /* A libvirt call cannot be interrupted, and the agent is safe to kill at any point. */
    if ((agent->workers && !workers_stop(agent->workers)) ||
        (agent->peering && !peering_stop(agent->peering)))
        _exit(EXIT_SUCCESS);
    g_clear_pointer(&agent->metrics, metrics_free);
    g_clear_pointer(&agent->gpus, gpu_pool_free);
    g_clear_pointer(&agent->hypervisor, hypervisor_free);
    g_clear_pointer(&agent->allocator, allocator_free);
    g_clear_pointer(&agent->expiry, expiry_free);
    g_clear_pointer(&agent->queue, work_queue_free);
    g_clear_pointer(&agent->history, history_free);
    g_clear_pointer(&agent->relations, relations_free);
    g_clear_pointer(&agent->store, store_close);
    g_free(agent->boot_id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, agent_clear)

gboolean agent_start(Agent *agent, const Config *config, GError **error)
{
    *agent = (Agent){ config, shutdown_read_boot_id(error), clock_jump_offset_us(),
                      g_get_monotonic_time(), &agent_controllers };
    if (!agent->boot_id || !config_create_dirs(config, error))
        return FALSE;
    agent->store = backup_open_store(config, error);
    agent->server = agent->store ? server_start(agent, error) : NULL;
    if (!agent->server)
        return FALSE;

    agent->relations = relations_new();
    agent->history = history_new(store_revision(agent->store));
    agent->workers = workers_new();
    agent->queue = work_queue_new(agent->store, agent->workers, on_task, agent);
    agent->allocator = allocator_new(agent);
    agent->expiry = expiry_new(agent);
    agent->metrics = metrics_new(agent, server_pump(agent->server));
    store_listen(agent->store, &(StoreListener){ on_change, on_commit, agent, on_load });
    if (!builtins_ensure(agent, error))
        return FALSE;
    agent->hypervisor = hypervisor_new(agent, &machine_hypervisor_listener);
    agent->gpus = gpu_pool_new(agent);
    agent->peering = peering_new(agent);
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
    g_auto(Agent) agent = { 0 };
    if (!agent_start(&agent, config, error))
        return FALSE;
    g_auto(Descriptor) mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    g_unix_fd_add(mounts, G_IO_PRI, on_mounts_changed, &agent);
    service_run(&agent, reloaded_configs);
    server_drain(agent.server);
    return TRUE;
}
