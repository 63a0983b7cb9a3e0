#include "agent/controllers/vm/machine.h"

#include "agent/host/host_state.h"

static void cache_free(gpointer data)
{
    MachineCache *cache = data;
    domain_info_clear(&cache->info);
    backoff_reset(&cache->start_backoff);
    backoff_reset(&cache->address_backoff);
    backoff_reset(&cache->button_backoff);
    backoff_reset(&cache->resume_backoff);
    backoff_reset(&cache->plug_backoff);
    g_free(cache);
}

MachineCache *machine_cache_of(Task *task)
{
    if (!task->cache) {
        MachineCache *cache = g_new0(MachineCache, 1);
        cache->stale = TRUE;
        task->cache = cache;
        task->free_cache = cache_free;
    }
    return task->cache;
}

char *machine_domain_target(const char *uuid)
{
    return g_strconcat("domain/", uuid, NULL);
}

PowerOverride machine_power_override(const Machine *machine)
{
    return power_override_of(machine->vm, machine->ctx->host->boot_id);
}

void machine_set_power_override(Machine *machine, PowerOverride override)
{
    PowerHold hold = { .state = override,
                       .run_policy = machine->vm->spec.run_policy,
                       .host_boot_id = machine->ctx->host->boot_id };
    typed_set(&machine->status->hold, override ? &hold : NULL);
}

gboolean machine_wants_on(const Machine *machine)
{
    return power_wants_on(machine->vm->spec.run_policy, machine_power_override(machine));
}

gboolean machine_is_active(const Machine *machine)
{
    return typed_is_set(&machine->status->run) || machine->cache->info.state != DOMAIN_OFF;
}

gboolean machine_last_ran_before_boot(const Machine *machine)
{
    const LastStop *stop = &machine->status->last_stop;
    return typed_is_set(stop) && (stop->reason == STOP_REASON_HOST_REBOOTED ||
                                  g_strcmp0(stop->host_boot_id, machine->ctx->host->boot_id) != 0);
}

gboolean machine_is_asked_to_stop(const Machine *machine)
{
    const Run *run = &machine->status->run;
    return typed_is_set(run) &&
           (run->stop_requested_at || run->stop_cause ||
            power_wants_off(machine->vm->spec.run_policy, machine_power_override(machine)));
}

gboolean machine_is_stopping(const Machine *machine)
{
    return machine_is_asked_to_stop(machine) ||
           (typed_is_set(&machine->status->run) && machine->cache->info.state == DOMAIN_PANICKED);
}

gboolean machine_restarts_automatically(const Machine *machine)
{
    return machine->vm->spec.disruptions.restart_approval_mode == APPROVAL_MODE_AUTOMATIC;
}

void machine_request_restart(Machine *machine, const char *cause)
{
    if (machine_is_stopping(machine))
        return;
    text_set(&machine->status->run.stop_cause, cause);
    machine_set_power_override(machine, POWER_OVERRIDE_STARTED);
}

void machine_reset_failures(Machine *machine)
{
    backoff_reset(&machine->cache->start_backoff);
    machine->cache->ended_early = FALSE;
}
