#include "agent/controllers/vm/allocation.h"

#include "api/quantity.h"

gboolean machine_holds_resources(const Machine *machine)
{
    return g_strcmp0(machine->status->allocated.host_boot_id, machine->ctx->host->boot_id) == 0;
}

gboolean machine_is_first_start_after_boot(const Machine *machine)
{
    return machine_last_ran_before_boot(machine) && !machine_holds_resources(machine) &&
           !machine_is_active(machine);
}

/* After a partly failed live change, a domain may have more memory than its settings say. */
ResourceList machine_demand_of_run(const Machine *machine, const Settings *current)
{
    g_autoptr(Settings) settings = typed_dup(current);
    gint64 actual_kib = machine->cache->info.memory_kib;
    if (actual_kib > quantity_round_up(settings_memory_kib(settings), KIB))
        text_take(&settings->memory.size, g_strdup_printf("%" G_GINT64_FORMAT "Ki", actual_kib));
    return resources_of_run(settings, machine->ctx->runtime->config);
}

ResourceList machine_demand(const Machine *machine, const Settings *current, const Settings *next)
{
    ResourceList demand = resources_of_run(next, machine->ctx->runtime->config);
    return machine_is_active(machine)
               ? resources_max(demand, machine_demand_of_run(machine, current))
               : demand;
}

AllocationResult machine_check_allocation(const Machine *machine, const Settings *current,
                                          const Settings *next)
{
    AllocationRequest request = {
        .key = machine->ctx->task->key,
        .priority = machine->status->priority,
        .demand = machine_demand(machine, current, next),
        .after_boot = machine_is_first_start_after_boot(machine),
    };
    return allocator_check(machine->ctx->host->allocator, &request);
}
