/* Requests, holds and releases a VM's share of the host's CPU and memory. */
#include "agent/controllers/vm/context.h"
#include "api/quantity.h"
#include "base/clock.h"

enum {
    /* A guest that is not Ready after this time gives up its start slot. */
    MAX_START_SLOT_S = 30,
    HUGEPAGE_POLL_S = 5,
};

static gboolean holds_resources(const MachineContext *machine)
{
    return g_strcmp0(machine->status->allocated.host_boot_id, machine->ctx->host->boot_id) == 0;
}

static gboolean is_first_start_after_boot(const MachineContext *machine)
{
    return machine_last_ran_before_boot(machine) && !holds_resources(machine) &&
           !machine_is_active(machine);
}

/* After a partly failed live change, a domain may have more memory than its settings say. */
static ResourceList demand_of_run(const MachineContext *machine)
{
    g_autoptr(Settings) settings = typed_dup(machine_current_settings(machine));
    gint64 actual_kib = machine->cache->info.memory_kib;
    if (actual_kib > quantity_round_up(settings_memory_kib(settings), KIB))
        text_take(&settings->memory.size, g_strdup_printf("%" G_GINT64_FORMAT "Ki", actual_kib));
    return resources_of_run(settings, machine->ctx->runtime->config);
}

static ResourceList demand_of(const MachineContext *machine, const Settings *settings)
{
    ResourceList demand = resources_of_run(settings, machine->ctx->runtime->config);
    return machine_is_active(machine) ? resources_max(demand, demand_of_run(machine)) : demand;
}

AllocationResult machine_check_allocation(const MachineContext *machine, const Settings *settings)
{
    AllocationRequest request = {
        .key = machine->ctx->task->key,
        .priority = machine->status->priority,
        .demand = demand_of(machine, settings),
        .after_boot = is_first_start_after_boot(machine),
    };
    return allocator_check(machine->ctx->host->allocator, &request);
}

static const Settings *choose_next_settings(const MachineContext *machine)
{
    if (object_is_deleting(machine->vm) || machine_is_stopping(machine))
        return NULL;
    if (!machine_is_active(machine))
        return machine_wants_on(machine) && (!machine->blocker || machine->lacks_only_gpus)
                   ? machine->wanted
                   : NULL;
    if (machine->change.restart && machine_restarts_automatically(machine) && !machine->blocker)
        return machine->wanted;
    return machine->devices ? machine->change.live : NULL;
}

static void report_insufficient(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    const AllocationResult *allocation = &machine->allocation;
    ResourceList demand = demand_of(machine, machine->next),
                 all = allocator_allocatable(ctx->host->allocator);
    g_autofree char *needed = resources_format(demand, allocation->shortfall);
    g_autofree char *available = resources_format(allocation->available, allocation->shortfall);
    g_autofree char *allocatable = resources_format(all, allocation->shortfall);

    status_report(machine->vm, REASON_INSUFFICIENT_RESOURCES,
                  resources_are_zero(resources_shortfall(demand, all))
                      ? "It continues automatically when there is capacity. See: dvpnode get host"
                      : "It cannot fit this host. Make it smaller, or see the group [host] in the "
                        "agent's configuration.",
                  "it needs %s; it can have %s, out of the host's %s", needed, available,
                  allocatable);
    if (allocation->shortfall.of[RESOURCE_HUGEPAGES_2M] ||
        allocation->shortfall.of[RESOURCE_HUGEPAGES_1G])
        task_requeue_after(ctx->task, HUGEPAGE_POLL_S);
}

void machine_find_resources(MachineContext *machine)
{
    machine->next = choose_next_settings(machine);
    if (!machine->next)
        return;

    machine->allocation = machine_check_allocation(machine, machine->next);
    gboolean lacks =
        machine->allocation.decision == ALLOCATION_INSUFFICIENT || machine->lacks_only_gpus;
    if (lacks && !machine_is_active(machine) && machine_find_victims(machine))
        return;
    if (machine->allocation.decision == ALLOCATION_GRANTED || machine->lacks_only_gpus)
        return;

    if (machine->allocation.decision == ALLOCATION_INSUFFICIENT)
        report_insufficient(machine);
    else
        status_report(machine->vm, REASON_WAITING_FOR_TURN, NULL,
                      "VMs start by priority, %u at a time, and others come first",
                      machine->ctx->runtime->config->host.parallel_starts);
    machine_set_blocker(machine, NULL);
}

static void set_allocated(MachineContext *machine, ResourceList resources)
{
    allocator_write_claim(machine->ctx->host->allocator, &machine->status->allocated, resources);
}

static void join_queue(MachineContext *machine)
{
    QueueEntry *waiting = &machine->status->waiting;
    resources_write(waiting, demand_of(machine, machine->next));
    if (!waiting->ticket)
        waiting->ticket = store_revision(machine->ctx->runtime->store);
    waiting->after_host_boot = is_first_start_after_boot(machine);
}

/* A VM keeps its allocation between two runs, so that a restart or a crash does not lose it. */
void machine_release_resources(MachineContext *machine)
{
    if (machine_is_active(machine)) {
        if (!machine_is_stopping(machine) || !holds_resources(machine))
            set_allocated(machine, demand_of_run(machine));
    } else if (!machine->next || machine->blocker || !holds_resources(machine)) {
        typed_clear(&machine->status->allocated);
    }
}

gboolean machine_claim_resources(MachineContext *machine)
{
    if (!machine->next || (machine->lacks_only_gpus && !machine->victims)) {
        allocator_leave_queue(machine->status);
        return FALSE;
    }
    gboolean needs_gpus = machine->awaits_gpus && machine->next == machine->wanted;
    if (machine->allocation.decision != ALLOCATION_GRANTED || needs_gpus) {
        join_queue(machine);
        if (machine->blocker)
            machine_claim_victims(machine);
        return FALSE;
    }

    /* A VM with GPUs takes no start slot, because pinning its memory can take minutes. */
    if (is_first_start_after_boot(machine) && !machine->next->gpus.len)
        text_take(&machine->status->turn_since, clock_format(clock_now_s()));
    set_allocated(machine, demand_of(machine, machine->next));
    allocator_leave_queue(machine->status);
    return TRUE;
}

void machine_release_start_slot(MachineContext *machine)
{
    gint64 since_s = clock_parse(machine->status->turn_since);
    gint64 elapsed_s = clock_now_s() - since_s;
    if (elapsed_s < 0 || elapsed_s >= MAX_START_SLOT_S || !holds_resources(machine) ||
        machine->cache->start_backoff.cause || condition_is_true(machine->vm, "Ready"))
        text_set(&machine->status->turn_since, NULL);
    else
        task_requeue_after(machine->ctx->task, MAX_START_SLOT_S - elapsed_s);
}
