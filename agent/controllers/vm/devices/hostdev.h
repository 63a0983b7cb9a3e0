/* A VM's host devices: its GPUs and their NVSwitches. */
#pragma once

#include "agent/controllers/vm/devices/device.h"
#include "agent/host/gpu_plan.h"

extern const DeviceOps host_device_ops;

/* Checks whether the VM's GPUClasses exist, but this host cannot give it such GPUs now. */
gboolean host_device_lacks_gpus(const Device *device);

/* These two need host_device_lacks_gpus. The first plans as if the `victims` held no GPUs. */
GpuPlan host_device_plan_without(const Device *device, const GPtrArray *victims);
unsigned host_device_count_missing(const Device *device);
