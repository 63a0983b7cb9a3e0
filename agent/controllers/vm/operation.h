/* Reconciles VirtualMachineOperations. Each accepted one gets a sequence number. The VM carries out
 * the newest, and records the progress in its own status, under `operation`. */
#pragma once

#include "agent/runtime/reconcile.h"
#include "vm/power.h"

/* Returns the newest operation that is in progress for the VM, or NULL. */
const Operation *operation_find_newest(const Runtime *runtime, const Vm *vm);

/* Returns the power override that an operation of this type sets. */
PowerOverride operation_power_override(OperationType type);

/* The functions below are shared by the reconcilers of all operation types. */

/* Follows the operation's VM. Returns FALSE, and adds no link, if the operation has finished. */
gboolean operation_link_machine(const Operation *operation, Links *links);

/* Fails the operation if its VM, which may be NULL, is missing, being deleted or recreated. */
gboolean operation_check_machine(ReconcileContext *ctx, const Vm *vm);

/* Calls `advance` unless the operation is finished or paused, and records when it finishes. */
void operation_reconcile(ReconcileContext *ctx,
                         void (*advance)(ReconcileContext *ctx, const Vm *vm));
