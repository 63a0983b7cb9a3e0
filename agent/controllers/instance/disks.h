/* Compares an instance's disks with those that its class specifies. */
#pragma once

#include "agent/runtime/reconcile.h"

/* Returns the StorageClass of the instance's disks for which its class names none, or the host's
 * default if there are no such disks. */
const char *instance_default_storage_class(const Runtime *runtime, const Instance *instance);

gboolean instance_disks_would_grow(const Runtime *runtime, const Instance *instance,
                                   const InstanceClassSpec *spec);

/* Describes the disks that are larger than `spec` asks, with both sizes, or returns NULL. */
char *instance_describe_larger_disks(const Runtime *runtime, const Instance *instance,
                                     const InstanceClassSpec *spec);

/* Checks that new disks for `spec` would fit once the instance's current disks are deleted. */
gboolean instance_new_disks_fit(const Runtime *runtime, const Instance *instance,
                                const InstanceClassSpec *spec, GError **error);

/* Fails if the running guest has lost a file, or uses a disk that would be retained but whose file
 * is missing. Deleting the instance would then close the only copy. */
gboolean instance_may_be_removed(const Runtime *runtime, const Instance *instance, GError **error);

/* Rejects a change from `old_spec` to `class` if the mapping of old disks to new is ambiguous.
 * Either may be NULL. */
void instance_check_new_disks(const Runtime *runtime, const InstanceClassSpec *old_spec,
                              const InstanceClass *class, const char *field, Problems *problems);

/* Likewise for an edit that switches an instance or a group to `class`, which may be NULL. */
void instance_check_class_switch(const Runtime *runtime, AnyObject before, AnyObject after,
                                 const InstanceClass *class, const char *field, Problems *problems);

/* disk_lock.c: irreversible disk changes are made to one instance of a class at a time, even if the
 * instances are stopped. */
void instance_link_disk_lock(const Instance *instance, Links *links);
/* If another instance holds the lock, sets awaitsDiskTurn, requeues and returns FALSE. */
gboolean instance_disk_lock_is_free(ReconcileContext *ctx);
gboolean instance_disks_are_settled(const ReconcileContext *ctx);
/* Releases the lock once the disks have settled. Call it at the end of each reconcile. */
void instance_release_disk_lock(ReconcileContext *ctx);
