/* Resolves everything that a VM needs from other objects and from the host. Nothing is claimed. */
#pragma once

#include "agent/controllers/vm/resources.h"

typedef struct {
    MachineSettings settings;
    Devices devices;
    MachineResources resources;
    Blocker *blocker;        /* Why the VM cannot start or change, or NULL. */
    Blocker *eviction;       /* Why the VM must stop, or NULL. */
    gboolean awaits_devices; /* Set by machine_take_power_step, on CLAIM_PENDING. */
} MachineInputs;

void machine_link(const Vm *vm, Links *links);

/* `inputs` must be zeroed. */
void machine_resolve(Machine *machine, MachineInputs *inputs);
void machine_inputs_clear(MachineInputs *inputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MachineInputs, machine_inputs_clear)
