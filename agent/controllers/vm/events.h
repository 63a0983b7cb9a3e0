/* Connects libvirt's events to the VirtualMachine reconciler. */
#pragma once

#include "agent/host/hypervisor.h"
#include "agent/runtime/runtime.h"
#include "vm/libvirt/subscription.h"

/* Enqueues the VMs that an event from libvirt concerns. */
extern const HypervisorListener machine_hypervisor_listener;

/* Returns whether the VM's status may be out of date, and a refresh is pending. */
gboolean machine_awaits_refresh(const Runtime *runtime, const Vm *vm);
