/* Host: what there is, what machines hold, and what is left. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/nat.h"
#include "agent/host/placement.h"
#include "agent/host/shutdown.h"
#include "agent/runtime/reconcile.h"

static void link_host(const json_t *host G_GNUC_UNUSED, Links *links)
{
    links_add(links, LINK_FOLLOWS, g_strdup(ROOM_TARGET));
    links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
}

static void admit_host(const Agent *agent, const json_t *before, const json_t *after G_GNUC_UNUSED,
                       Problems *problems)
{
    json_t *own = store_host(agent->store);
    if (own && !before)
        problems_add(problems, SEVERITY_ERROR, "metadata.name",
                     "an agent has one Host, and this one's is named %s; edit that",
                     object_name(own));
}

static void report_gpus(Pass *pass)
{
    const GpuPool *pool = pass->agent->gpus;
    const GpuInventory *inventory = pool->survey->inventory;
    g_autoptr(GPtrArray) usable = gpu_list_usable(inventory, pass->agent->config->reserved_gpus);
    /* It looks at every machine, and this runs at each start and stop. */
    g_autoptr(GpuUses) uses = usable->len ? gpu_pool_uses(pool) : NULL;
    unsigned allocated = 0, available = 0;
    for (guint i = 0; i < usable->len; i++) {
        const PciFunction *gpu = usable->pdata[i];
        g_autoptr(GpuRefusal) refusal = gpu_refuse(gpu, uses);
        allocated += gpu_uses_find(uses, USE_MACHINE, gpu->address) != NULL;
        available += !refusal;
    }
    json_put(pass->status, "capacity.gpus", json_sprintf("%u", inventory->gpus->len));
    json_put(pass->status, "allocatable.gpus", json_sprintf("%u", usable->len));
    json_put(pass->status, "allocated.gpus", json_sprintf("%u", allocated));
    json_put(pass->status, "free.gpus", json_sprintf("%u", available));
}

static void report_state(Pass *pass, Amounts excess)
{
    g_autofree char *too_much = amounts_tell(excess, excess);
    gboolean has_network = nat_report_host(pass->agent, pass->status);
    if (shutdown_is_under_way(pass->agent))
        status_report(pass->status, "Ready", "ShuttingDown", SHUTDOWN_TIP,
                      "its machines stop, and none starts until it has booted again");
    else if (*too_much)
        status_report(pass->status, "Ready", "Overfull",
                      "Stop a machine, or see the group [host] in the agent's configuration.",
                      "its machines hold %s more than it can guarantee", too_much);
    else if (json_is_true(json_at(pass->object, "spec.unschedulable")))
        status_report(pass->status, "Ready", "Unschedulable", "To undo that: dvpnode uncordon",
                      "it takes no new machine");
    else if (has_network)
        status_report(pass->status, "Ready", "Ready", NULL, "it takes machines");
    condition_set_from_summary(pass->status, "Ready", TRUE);
}

static void reconcile_host(Pass *pass)
{
    Room *room = pass->agent->room;
    Amounts capacity = room_capacity(room), allocatable = room_allocatable(room);
    Amounts allocated = room_allocated(room), shown = amounts_most(capacity, allocated);
    json_put(pass->status, "capacity", amounts_record(capacity, shown));
    json_put(pass->status, "allocatable", amounts_record(allocatable, shown));
    json_put(pass->status, "allocated", amounts_record(allocated, shown));
    json_put(pass->status, "free", amounts_record(amounts_subtract(allocatable, allocated), shown));
    json_put(pass->status, "waitingMachines", json_integer(room_count_waiting(room)));
    json_put_text(pass->status, "bootID", pass->agent->boot_id);
    pass_add_status(pass);
    if (pass->agent->gpus->survey)
        report_gpus(pass);

    report_state(pass, amounts_lack(allocated, allocatable));
}

const Reconciler host_reconciler = {
    .link = link_host,
    .admit = admit_host,
    .reconcile = reconcile_host,
};
