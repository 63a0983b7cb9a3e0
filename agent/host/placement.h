/* Decides from the Host's labels and taints whether a VM may run here. `vm_class` may be NULL. */
#pragma once

#include "agent/store/store.h"

/* Returns why the VM may not start here, or NULL. NoSchedule and cordons apply only if `is_new`. */
char *placement_blocker(const Host *host, const Vm *vm, const VmClass *vm_class, gboolean is_new);

/* Returns how long a running VM may stay: TOLERATED_FOREVER, unless a NoExecute taint limits it. */
gint64 placement_toleration_s(const Host *host, const Vm *vm, const VmClass *vm_class);
