#include "agent/controllers/vm/events.h"

#include "agent/controllers/vm/context.h"
#include "agent/host/gpu_pool.h"

static Task *enqueue_linked(Agent *agent, char *target)
{
    g_autofree char *owned = target;
    g_autoptr(GPtrArray) keys =
        relations_sources(agent->relations, owned, LINK_FOLLOWS | LINK_HOLDS);
    return keys->len ? work_queue_add(agent->queue, keys->pdata[0]) : NULL;
}

static void on_domain_changed(Agent *agent, const char *uuid, DomainEvents events)
{
    Task *task = enqueue_linked(agent, machine_domain_target(uuid));
    if (task) {
        machine_cache_of(task)->stale = TRUE;
        machine_cache_of(task)->events |= events;
    } else {
        gpu_pool_notice_domains(agent->gpus);
    }
}

static void on_definition_changed(Agent *agent, const char *domain_name)
{
    g_auto(GStrv) parts = g_strsplit(domain_name, "_", 2);
    const Object *vm =
        g_strv_length(parts) == 2 ? store_find(agent->store, KIND_VM, parts[0], parts[1]) : NULL;
    if (vm)
        on_domain_changed(agent, object_uid(vm), DOMAIN_EVENT_NONE);
}

static void on_lease_changed(Agent *agent, const char *mac)
{
    enqueue_linked(agent, machine_mac_target(mac));
}

static void on_connection_changed(Agent *agent)
{
    for (const char *key = NULL; (key = store_next_key(agent->store, KIND_VM, key));) {
        Task *task = work_queue_add(agent->queue, key);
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

gboolean machine_awaits_refresh(const Agent *agent, const Vm *vm)
{
    g_autofree char *key = object_key(vm);
    const Task *task = work_queue_find(agent->queue, key);
    if (!task || !task->cache)
        return TRUE;
    const Job *job = task->job ? task->job : task->finished;
    return !task->backoff.cause && (job ? ((const MachineJob *)job->data)->step == POWER_WAIT
                                        : ((const MachineCache *)task->cache)->stale);
}
