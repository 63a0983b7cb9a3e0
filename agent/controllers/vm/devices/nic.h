/* A VM's NICs, and their MAC and NAT addresses; see agent/controllers/network/address.h. */
#pragma once

#include "agent/controllers/vm/devices/device.h"

extern const DeviceOps nic_device_ops;

/* The link target that the VM with this MAC holds. */
char *nic_device_mac_target(const char *mac);

void nic_device_plan(MachinePlan *plan, const Config *config, const Vm *vm);
