/* Looks up a disk or an image among a VM's block devices. */
#pragma once

#include "api/object.h"

gboolean vm_spec_has_device(const Vm *vm, const Kind *kind, const char *name);

/* Returns the entry of status.blockDeviceRefs, or NULL. */
const DeviceClaim *vm_find_device_claim(const VmStatus *status, const Kind *kind, const char *name);
