/* Computes what would fit on the host at present, without preempting any VM. */
#pragma once

#include "agent/host/host_state.h"

/* Counts how many more VMs of this class spec fit, up to `max`. If fewer fit, sets `blocker` to a
 * clause that says why the next does not, with ERROR_FAILED if it lacks resources or GPUs. */
gint64 capacity_count(const HostState *host, const InstanceClassSpec *class_spec, gint64 max,
                      GError **blocker);

/* Checks whether the VM would get its GPUs if the stored VM of the same name released its GPUs. */
gboolean capacity_check_gpus(const HostState *host, const Vm *vm, const Settings *settings,
                             GError **error);
