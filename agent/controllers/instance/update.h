/* Keeps an instance's children up to date with its class.
 *
 * Besides the fields that disks.h lists, an instance's status has:
 *   classSnapshot   the class spec that the children were created from
 *   disks           the names of the disks, which the instance holds
 *   updating        an update is in progress; outside a group, it holds the class's rollout lock
 *   discarding      the disks that Recreate is deleting, along with the VM
 *   allocated       the resources reserved during a Recreate; see agent/host/allocator.h
 *   restart         the last restart request that was handled, and the operation created for it
 *   hasRun, hasBeenReady   these persist when the VM is recreated */
#pragma once

#include "agent/runtime/reconcile.h"

#define DISK_LARGER_THAN_CLASS "DiskLargerThanClass"

const char *instance_class_name(const json_t *instance);
/* Returns the reason why the class cannot be used for instances, or NULL. */
char *instance_class_blocker(const Agent *agent, const json_t *class);
char *instance_rollout_lock_target(const json_t *instance);

/* Returns the VirtualMachine that the instance owns, or NULL. */
json_t *instance_find_machine(const ReconcileContext *ctx);

/* Applies the class as far as the update policy allows, and creates missing children. If that fails
 * or has to wait, reports why and returns FALSE. */
gboolean instance_update(ReconcileContext *ctx);

/* Releases the rollout lock once the VM has applied the update and is ready or stopped. */
void instance_end_update(ReconcileContext *ctx, const json_t *vm);

/* user_data.c */
void instance_link_user_data(const json_t *instance, Links *links);
/* Keeps the VM's user data digest for the lifetime of the root disk, which may outlive the VM. */
void instance_record_first_user_data(ReconcileContext *ctx);
/* Returns whether the spec's user data differs from the user data of the root disk's first boot. */
gboolean instance_has_new_user_data(const Agent *agent, const json_t *instance,
                                    const json_t *status);

/* restart.c */
void instance_sync_restart_request(ReconcileContext *ctx);
gboolean instance_is_restarting(const ReconcileContext *ctx);

/* instance.c */
extern const Reconciler instance_reconciler;
