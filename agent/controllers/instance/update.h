#pragma once

#include "agent/runtime/reconcile.h"

/* An instance's status has:
 *   classSnapshot   the class's spec that its parts were made from
 *   disks           the names of its disks, which it holds
 *   updating        it is being updated; outside a group, it has its class's one turn for that
 *   discarding      the disks that Recreate is deleting, with the machine, to make them anew
 *   allocated       the room that it keeps meanwhile; see agent/host/allocator.h
 *   restart         the last order to restart that it has followed, and the operation for it
 *   hasRun, hasBeenReady   they stay when its machine is made anew
 * and what disks.h lists. */

#define DISK_LARGER_THAN_CLASS "DiskLargerThanClass"

const char *instance_class_name(const json_t *instance);
/* Why no instance can be made of the class, or NULL. */
char *instance_class_blocker(const Agent *agent, const json_t *class);
char *instance_rollout_target(const json_t *instance);

/* Its own VirtualMachine, or NULL. */
json_t *instance_find_machine(const ReconcileContext *ctx);

/* Follows the class as far as the update policy lets it, and makes what is missing. If that fails
 * or has to wait, it reports why and returns FALSE. */
gboolean instance_update(ReconcileContext *ctx);

/* Gives up the turn once the machine has come through. */
void instance_end_update(ReconcileContext *ctx, const json_t *vm);

/* user_data.c */
void instance_link_user_data(const json_t *instance, Links *links);
/* It keeps its machine's digest for as long as its root disk, which may outlast that machine. */
void instance_record_first_user_data(ReconcileContext *ctx);
/* Whether its root disk first booted with other user data than its spec has now. */
gboolean instance_has_new_user_data(const Agent *agent, const json_t *instance,
                                    const json_t *status);

/* restart.c */
void instance_sync_restart_request(ReconcileContext *ctx);
gboolean instance_is_restarting(const ReconcileContext *ctx);

/* instance.c */
extern const Reconciler instance_reconciler;
