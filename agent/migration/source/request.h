#pragma once

/* VirtualMachineOperations of the types Migrate and Evict. */

#include "agent/runtime/reconcile.h"

extern const Reconciler migration_operation_reconciler;

gboolean migration_is_operation(const json_t *operation);
