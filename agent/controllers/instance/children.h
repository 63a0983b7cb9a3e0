/* Creates, updates and checks an instance's children: its disks, Secret and VirtualMachine. */
#pragma once

#include "agent/runtime/runtime.h"

/* Creates and updates all of the children, or none. Adds the disks' names to `disk_names`.
 *
 * In an existing child, it changes only the user data and the fields that differ between the two
 * class specs, so manual edits are preserved. `old_spec` may be `new_spec`. It never adopts an
 * object of another owner, and never removes or shrinks a disk. */
gboolean children_apply(Runtime *runtime, const Instance *instance,
                        const InstanceClassSpec *old_spec, const InstanceClassSpec *new_spec,
                        TextList *disk_names, GError **error);

/* Returns the objects that children_apply would store, or NULL. */
GPtrArray *children_prepare(const Runtime *runtime, const Instance *instance,
                            const InstanceClassSpec *old_spec, const InstanceClassSpec *new_spec,
                            GError **error);

/* Checks that the instance could be recreated from `spec` and would start, as far as that can be
 * known before its old children are deleted. */
gboolean children_can_be_created(const HostState *host, const Instance *instance,
                                 const InstanceClassSpec *spec, GError **error);

/* Like children_can_be_created, for an in-place update. */
gboolean children_can_be_updated(const HostState *host, const Instance *instance,
                                 const InstanceClassSpec *old_spec,
                                 const InstanceClassSpec *new_spec, GError **error);

/* Follows the children's names, so that the instance is enqueued when a name becomes free. */
void children_link(const Instance *instance, const InstanceClassSpec *class_spec, Links *links);
