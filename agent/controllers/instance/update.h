/* Keeps an instance's children up to date with its class. */
#pragma once

#include "agent/runtime/reconcile.h"

#define DISK_LARGER_THAN_CLASS "DiskLargerThanClass"

/* Returns the reason why the class cannot be used for instances, or NULL. */
char *instance_class_blocker(const Runtime *runtime, const InstanceClass *class);
char *instance_rollout_lock_target(const Instance *instance);

/* Returns the VirtualMachine that the instance owns, or NULL. */
const Vm *instance_find_machine(const ReconcileContext *ctx);

/* Applies the class as far as the update policy allows, and creates missing children. If that fails
 * or has to wait, reports why and returns FALSE. */
gboolean instance_update(ReconcileContext *ctx);

/* Releases the rollout lock once the VM has applied the update and is ready or stopped. */
void instance_end_update(ReconcileContext *ctx, const Vm *vm);

/* user_data.c */
void instance_link_user_data(const Instance *instance, Links *links);
/* Keeps the VM's user data digest for the lifetime of the root disk, which may outlive the VM. */
void instance_record_first_user_data(ReconcileContext *ctx);
/* Returns whether the spec's user data differs from the user data of the root disk's first boot. */
gboolean instance_has_new_user_data(const Runtime *runtime, const Instance *instance);

/* restart.c */
void instance_sync_restart_request(ReconcileContext *ctx);
gboolean instance_is_restarting(const ReconcileContext *ctx);

/* instance.c */
extern const Reconciler instance_reconciler;
