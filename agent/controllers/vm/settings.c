#include "agent/controllers/vm/settings.h"

#include "agent/controllers/vm/allocation.h"
#include "agent/controllers/vm/autoscale.h"
#include "agent/controllers/vm/devices/devices.h"

static void adopt_settings(Machine *machine, const Settings *wanted)
{
    g_autofree char *hash = settings_digest(wanted);
    if (g_strcmp0(hash, machine->cache->info.settings_digest) == 0)
        typed_set(&machine->status->run.settings, wanted);
}

/* A size increase that waits for capacity must not block a start after a crash or a restart. */
static void fall_back_to_last_size(const Machine *machine, Settings *requested)
{
    const Settings *last = &machine->status->last_stop.settings;
    if (!typed_is_set(last) || !typed_is_set(&machine->status->allocated) ||
        last->dedicated_cores != requested->dedicated_cores ||
        g_strcmp0(last->hugepages, requested->hugepages) != 0 ||
        machine_check_allocation(machine, NULL, requested).decision != ALLOCATION_INSUFFICIENT)
        return;

    g_autoptr(Settings) smaller = typed_dup(requested);
    typed_set(&smaller->cpu, &last->cpu);
    typed_set(&smaller->memory, &last->memory);
    if (machine_check_allocation(machine, NULL, smaller).decision != ALLOCATION_INSUFFICIENT)
        typed_set(requested, smaller);
}

MachineSettings machine_resolve_settings(Machine *machine, const ClassMatch *match)
{
    Run *run = &machine->status->run;
    Settings *requested = settings_of(machine->vm, match->class, machine_autoscale(machine, match));
    MachineSettings settings = { requested, match->allows_size ? requested : NULL };
    if (settings.wanted && !machine_is_active(machine))
        fall_back_to_last_size(machine, requested);
    if (settings.wanted && typed_is_set(run)) {
        if (!typed_is_set(&run->settings))
            adopt_settings(machine, settings.wanted);
        settings.change = settings_compare(&run->settings, settings.wanted, &run->headroom);
        devices_compare(machine->ctx->runtime, as_vm(machine->ctx->stored), &settings.change);
    }
    settings.current = typed_is_set(&run->settings) ? &run->settings : requested;
    return settings;
}

void machine_settings_clear(MachineSettings *settings)
{
    typed_free(settings->requested);
    settings_change_clear(&settings->change);
}
