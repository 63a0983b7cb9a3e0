/* A VM's cloud-init seed, which is written from its user data before each start. */
#pragma once

#include "agent/controllers/vm/devices/device.h"

extern const DeviceOps seed_device_ops;
