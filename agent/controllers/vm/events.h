#pragma once

#include "agent/host/hypervisor.h"
#include "agent/runtime/agent_state.h"
#include "vm/libvirt/subscription.h"

/* Enqueues the VMs that an event from libvirt concerns. */
extern const HypervisorListener machine_hypervisor_listener;

/* Whether its status may be out of date, and is about to be renewed. */
gboolean machine_awaits_refresh(const Agent *agent, const json_t *vm);
