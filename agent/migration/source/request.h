/* Reconciles Migrate and Evict operations. An operation waits for a slot, chooses a target, and
 * creates one Migration for each attempt. Its `status.migration.name` names the current Migration,
 * which is kept until the operation has read the result. */
#pragma once

#include "agent/runtime/reconcile.h"

extern const Reconciler migration_operation_reconciler;

gboolean migration_is_operation(AnyObject any);
