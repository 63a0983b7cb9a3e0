/* Reports a VM's GPU conditions and NUMA cells, and detects the loss of its GPUs. */
#pragma once

#include "agent/controllers/vm/devices/device.h"
#include "agent/host/gpu_plan.h"

/* Describes why the plan has no GPUs, and names the claimed ones that are gone. */
Blocker *hostdev_status_blocker(const Vm *vm, const GpuPlan *plan, const GpuInventory *inventory);

/* For a VM that is off: marks the claims whose address another device has taken. */
void hostdev_status_mark_replaced(const Device *device, const GpuInventory *inventory);

/* For a running VM: records the claimed devices that have left VFIO. */
void hostdev_status_record_losses(VmStatus *status, const GpuInventory *inventory);
void hostdev_status_report_losses(const Device *device);

/* Sets the conditions and NUMA cells that follow from the claimed plan. */
void hostdev_status_report_plan(Vm *vm, const GpuPlan *plan);

/* Records an Event for each of those conditions that is False. */
void hostdev_status_record_warnings(const Device *device);
