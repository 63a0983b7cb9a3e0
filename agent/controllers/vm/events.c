#include "agent/controllers/vm/events.h"

#include "agent/controllers/vm/devices/nic.h"
#include "agent/controllers/vm/jobs.h"
#include "agent/host/gpu_pool.h"

static Task *enqueue_linked(Runtime *runtime, char *target)
{
    g_autofree char *owned = target;
    g_autoptr(GPtrArray) keys =
        relations_sources(runtime->relations, owned, LINK_FOLLOWS | LINK_HOLDS);
    return keys->len ? work_queue_add(runtime->queue, keys->pdata[0]) : NULL;
}

static void on_domain_changed(HostState *host, const char *uuid, DomainEvents events)
{
    Task *task = enqueue_linked(host->runtime, machine_domain_target(uuid));
    if (task) {
        machine_cache_of(task)->stale = TRUE;
        machine_cache_of(task)->events |= events;
    } else {
        gpu_pool_notice_domains(host->gpus);
    }
}

static void on_definition_changed(HostState *host, const char *domain_name)
{
    g_auto(GStrv) parts = g_strsplit(domain_name, "_", 2);
    const Object *vm = g_strv_length(parts) == 2
                           ? store_find(host->runtime->store, KIND_VM, parts[0], parts[1])
                           : NULL;
    if (vm)
        on_domain_changed(host, object_uid(vm), DOMAIN_EVENT_NONE);
}

static void on_lease_changed(HostState *host, const char *mac)
{
    enqueue_linked(host->runtime, nic_device_mac_target(mac));
}

static void on_connection_changed(HostState *host)
{
    for (const char *key = NULL; (key = store_next_key(host->runtime->store, KIND_VM, key));) {
        Task *task = work_queue_add(host->runtime->queue, key);
        machine_cache_of(task)->stale = TRUE;
        backoff_reset(&task->backoff);
    }
}

const HypervisorListener machine_hypervisor_listener = {
    .domain_changed = on_domain_changed,
    .definition_changed = on_definition_changed,
    .lease_changed = on_lease_changed,
    .connection_changed = on_connection_changed,
};

gboolean machine_awaits_refresh(const Runtime *runtime, const Vm *vm)
{
    g_autofree char *key = object_key(vm);
    const Task *task = work_queue_find(runtime->queue, key);
    if (!task || !task->cache)
        return TRUE;
    const Job *job = task->job ? task->job : task->finished;
    return !task->backoff.cause && (job ? ((const MachineJob *)job->data)->step == POWER_WAIT
                                        : ((const MachineCache *)task->cache)->stale);
}
