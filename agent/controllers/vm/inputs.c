#include "agent/controllers/vm/inputs.h"

#include "agent/controllers/vm/cluster.h"
#include "agent/controllers/vm/preempt.h"
#include "agent/host/indexes.h"
#include "model/sizing.h"

void machine_link(const Vm *vm, Links *links)
{
    links_add(links, LINK_FOLLOWS, machine_domain_target(object_uid(vm)));
    if (vm_is_provisioned(vm))
        links_add(links, LINK_HOLDS, object_key_for(KIND_VM_CLASS, NULL, sizing_class_name(vm)));
    /* Before the other claims: a VM may hold a disk or an address, and still wait for another
     * holder to release it. */
    links_follow_references(links, vm);
    if (vm->status.run.dedicated_cpus)
        links_add(links, LINK_INDEXED, g_strdup(DEDICATED_CPUS_INDEX));
    devices_link(vm, links);
    machine_link_preemption(vm, links);
}

/* Keeps the first blocker. Takes ownership of `blocker`, which may be NULL. */
static void add_blocker(MachineInputs *inputs, Blocker *blocker, gboolean evicts)
{
    if (blocker && evicts && !inputs->eviction)
        inputs->eviction = typed_dup(blocker);
    if (inputs->blocker)
        typed_free(blocker);
    else
        inputs->blocker = blocker;
}

static Device describe_to_devices(const Machine *machine, const MachineSettings *settings,
                                  const Vm *preemptor)
{
    return (Device){
        .ctx = machine->ctx,
        .vm = machine->vm,
        .status = machine->status,
        .info = &machine->cache->info,
        .has_info = machine->cache->has_info,
        .is_active = machine_is_active(machine),
        .is_removed = machine->is_removed,
        .settings = settings->requested,
        .needs_restart = settings->change.restart != NULL,
        .restarts_automatically = machine_restarts_automatically(machine),
        .preemptor = preemptor,
    };
}

/* Every resolver runs, so that each condition is current. Their order ranks the blockers. */
void machine_resolve(Machine *machine, MachineInputs *inputs)
{
    const Vm *preemptor = machine_find_preemptor(machine);
    ClassMatch match;
    gboolean evicts;
    add_blocker(inputs, preemptor ? preemption_victim_blocker(preemptor) : NULL, TRUE);
    add_blocker(inputs, machine_resolve_class(machine, &match), FALSE);
    add_blocker(inputs, machine_resolve_priority(machine), FALSE);
    add_blocker(inputs, machine_check_host_shutdown(machine), TRUE);
    Blocker *placement = machine_check_placement(machine, &evicts);
    add_blocker(inputs, placement, evicts);
    add_blocker(inputs, machine_check_cluster(machine), FALSE);
    gboolean is_blocked = inputs->blocker != NULL;

    inputs->settings = machine_resolve_settings(machine, &match);
    Device common = describe_to_devices(machine, &inputs->settings, preemptor);
    add_blocker(inputs, devices_resolve(&inputs->devices, &common), FALSE);

    Blocker *shortage = machine_resolve_resources(machine, &inputs->settings, &inputs->devices,
                                                  is_blocked, &inputs->resources);
    /* The wait for victims takes the place of the lack of GPUs that it is to end. */
    if (inputs->resources.victims)
        typed_free((Blocker *)g_steal_pointer(&inputs->blocker));
    add_blocker(inputs, shortage, FALSE);
}

void machine_inputs_clear(MachineInputs *inputs)
{
    machine_settings_clear(&inputs->settings);
    devices_clear(&inputs->devices);
    g_clear_pointer(&inputs->resources.victims, g_ptr_array_unref);
    typed_free(inputs->blocker);
    typed_free(inputs->eviction);
}
