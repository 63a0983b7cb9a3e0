#pragma once

/* An instance's disks, compared with those that a class asks for. In the instance's status:
 *   defaultStorageClassName   what a disk with no storageClass in the class stands for
 *   diskTurn                  Growth or Recreate, while it has its class's one turn to change disks
 *   awaitsDiskTurn            it is in the queue for that turn */

#include "agent/runtime/reconcile.h"

/* The class that its unnamed disks are in, or for want of such disks the host's default. */
const char *instance_default_storage_class(const Agent *agent, const json_t *instance);

gboolean instance_disks_would_grow(const Agent *agent, const json_t *instance, const json_t *spec);

/* Names the disks that are larger than `spec` asks, with both sizes. NULL if there is none. */
char *instance_describe_larger_disks(const Agent *agent, const json_t *instance,
                                     const json_t *spec);

/* Whether new disks for `spec` would fit, once the instance's present ones are deleted. */
gboolean instance_new_disks_fit(const Agent *agent, const json_t *instance, const json_t *spec,
                                GError **error);

/* Fails if the guest runs on a disk that would be retained, and whose file is gone; or has lost
 * another file. Deleting the instance would then close the only copy. */
gboolean instance_may_be_removed(const Agent *agent, const json_t *instance, GError **error);

/* Refuses to move disks from one class's spec to another's, if that is ambiguous. */
void instance_check_new_disks(const Agent *agent, const json_t *old_spec, const json_t *class,
                              const char *field, Problems *problems);

/* The same for an edit that gives an instance or a group another class, which may be NULL. */
void instance_check_class_switch(const Agent *agent, const json_t *before, const json_t *after,
                                 const json_t *class, const char *field, Problems *problems);

/* disk_lock.c: what cannot be undone happens to one instance of a class at a time, also
 * where they are stopped. */
void instance_link_disk_lock(const json_t *instance, Links *links);
/* If another has it, the instance joins the queue for this pass. */
gboolean instance_disk_lock_is_free(ReconcileContext *ctx);
gboolean instance_disks_are_settled(const ReconcileContext *ctx);
/* At the end of each pass. */
void instance_release_disk_lock(ReconcileContext *ctx);
