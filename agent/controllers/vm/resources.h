/* Requests, holds and releases a VM's share of the host's CPU and memory. */
#pragma once

#include "agent/controllers/vm/devices/devices.h"
#include "agent/controllers/vm/settings.h"
#include "agent/host/allocator.h"

typedef struct {
    const MachineSettings *settings;
    const Settings *next; /* The settings that resources must be allocated for, or NULL. */
    AllocationResult allocation;
    /* Set if GPUs are all that blocks the start, so that preemption may help. */
    const Device *lacking_gpus;
    GPtrArray *victims; /* NULL unless the VM is preempting. */
} MachineResources;

/* `is_blocked_otherwise` tells whether the VM has a blocker that did not come from its devices.
 * Returns the blocker, or NULL. */
Blocker *machine_resolve_resources(Machine *machine, const MachineSettings *settings,
                                   const Devices *devices, gboolean is_blocked_otherwise,
                                   MachineResources *resources);

void machine_release_resources(Machine *machine, const MachineResources *resources,
                               gboolean is_blocked);

/* Returns whether the VM holds the resources for `next`. If it must wait, it joins the queue. */
gboolean machine_claim_resources(Machine *machine, const MachineResources *resources,
                                 gboolean is_blocked, gboolean awaits_devices);

void machine_release_start_slot(Machine *machine);
