#include "agent/controllers/vm/resources.h"

#include "agent/controllers/vm/allocation.h"
#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/devices/hostdev.h"
#include "agent/controllers/vm/preempt.h"
#include "base/clock.h"

enum {
    /* A guest that is not Ready after this time gives up its start slot. */
    MAX_START_SLOT_S = 30,
    HUGEPAGE_POLL_S = 5,
};

static ResourceList demand_of_next(const Machine *machine, const MachineResources *resources)
{
    return machine_demand(machine, resources->settings->current, resources->next);
}

static const Settings *choose_next_settings(const Machine *machine, const MachineSettings *settings,
                                            const Devices *devices, gboolean is_blocked)
{
    if (object_is_deleting(machine->vm) || machine_is_stopping(machine))
        return NULL;
    if (!machine_is_active(machine))
        return machine_wants_on(machine) && !is_blocked ? settings->wanted : NULL;
    if (settings->change.restart && machine_restarts_automatically(machine) && !is_blocked)
        return settings->wanted;
    return disk_device_is_resolved(&devices->of[DEVICE_DISK]) ? settings->change.live : NULL;
}

static Blocker *describe_shortfall(const Machine *machine, const MachineResources *resources)
{
    ReconcileContext *ctx = machine->ctx;
    const AllocationResult *allocation = &resources->allocation;
    ResourceList demand = demand_of_next(machine, resources),
                 all = allocator_allocatable(ctx->host->allocator);
    g_autofree char *needed = resources_format(demand, allocation->shortfall);
    g_autofree char *available = resources_format(allocation->available, allocation->shortfall);
    g_autofree char *allocatable = resources_format(all, allocation->shortfall);

    if (allocation->shortfall.of[RESOURCE_HUGEPAGES_2M] ||
        allocation->shortfall.of[RESOURCE_HUGEPAGES_1G])
        task_requeue_after(ctx->task, HUGEPAGE_POLL_S);
    return blocker_new(
        REASON_INSUFFICIENT_RESOURCES,
        resources_are_zero(resources_shortfall(demand, all))
            ? "It continues automatically when there is capacity. See: dvpnode get host"
            : "It cannot fit this host. Make it smaller, or see the group [host] in the "
              "agent's configuration.",
        "it needs %s; it can have %s, out of the host's %s", needed, available, allocatable);
}

Blocker *machine_resolve_resources(Machine *machine, const MachineSettings *settings,
                                   const Devices *devices, gboolean is_blocked_otherwise,
                                   MachineResources *resources)
{
    const Device *gpus = &devices->of[DEVICE_HOSTDEV];
    gboolean lacks_only_gpus = !is_blocked_otherwise && devices->first_blocked == DEVICE_HOSTDEV &&
                               host_device_lacks_gpus(gpus) && !machine_is_active(machine);
    gboolean is_blocked = is_blocked_otherwise || devices->first_blocked != DEVICE_KIND_COUNT;
    *resources = (MachineResources){
        settings, choose_next_settings(machine, settings, devices, is_blocked && !lacks_only_gpus),
        .lacking_gpus = lacks_only_gpus ? gpus : NULL
    };
    if (!resources->next)
        return NULL;

    resources->allocation = machine_check_allocation(machine, settings->current, resources->next);
    AllocationDecision decision = resources->allocation.decision;
    if ((decision == ALLOCATION_INSUFFICIENT || lacks_only_gpus) && !machine_is_active(machine))
        resources->victims =
            machine_choose_victims(machine, &resources->allocation, resources->lacking_gpus);
    if (resources->victims)
        return preemption_preemptor_blocker(resources->victims);
    if (decision == ALLOCATION_GRANTED || lacks_only_gpus)
        return NULL;
    if (decision == ALLOCATION_INSUFFICIENT)
        return describe_shortfall(machine, resources);
    return blocker_new(REASON_WAITING_FOR_TURN, NULL,
                       "VMs start by priority, %u at a time, and others come first",
                       machine->ctx->runtime->config->host.parallel_starts);
}

static void set_allocated(Machine *machine, ResourceList resources)
{
    allocator_write_claim(machine->ctx->host->allocator, &machine->status->allocated, resources);
}

static void join_queue(Machine *machine, const MachineResources *resources)
{
    QueueEntry *waiting = &machine->status->waiting;
    resources_write(waiting, demand_of_next(machine, resources));
    if (!waiting->ticket)
        waiting->ticket = store_revision(machine->ctx->runtime->store);
    waiting->after_host_boot = machine_is_first_start_after_boot(machine);
}

/* A VM keeps its allocation between two runs, so that a restart or a crash does not lose it. */
void machine_release_resources(Machine *machine, const MachineResources *resources,
                               gboolean is_blocked)
{
    if (machine_is_active(machine)) {
        if (!machine_is_stopping(machine) || !machine_holds_resources(machine))
            set_allocated(machine, machine_demand_of_run(machine, resources->settings->current));
    } else if (!resources->next || is_blocked || !machine_holds_resources(machine)) {
        typed_clear(&machine->status->allocated);
    }
}

gboolean machine_claim_resources(Machine *machine, const MachineResources *resources,
                                 gboolean is_blocked, gboolean awaits_devices)
{
    if (!resources->next || (resources->lacking_gpus && !resources->victims)) {
        allocator_leave_queue(machine->status);
        return FALSE;
    }
    gboolean needs_devices = awaits_devices && resources->next == resources->settings->wanted;
    if (resources->allocation.decision != ALLOCATION_GRANTED || needs_devices) {
        join_queue(machine, resources);
        if (is_blocked)
            machine_claim_victims(machine, resources->victims, resources->lacking_gpus);
        return FALSE;
    }

    /* A VM with GPUs takes no start slot, because pinning its memory can take minutes. */
    if (machine_is_first_start_after_boot(machine) && !resources->next->gpus.len)
        text_take(&machine->status->turn_since, clock_format(clock_now_s()));
    set_allocated(machine, demand_of_next(machine, resources));
    allocator_leave_queue(machine->status);
    return TRUE;
}

void machine_release_start_slot(Machine *machine)
{
    gint64 since_s = clock_parse(machine->status->turn_since);
    gint64 elapsed_s = clock_now_s() - since_s;
    if (elapsed_s < 0 || elapsed_s >= MAX_START_SLOT_S || !machine_holds_resources(machine) ||
        machine->cache->start_backoff.cause || condition_is_true(machine->vm, "Ready"))
        text_set(&machine->status->turn_since, NULL);
    else
        task_requeue_after(machine->ctx->task, MAX_START_SLOT_S - elapsed_s);
}
