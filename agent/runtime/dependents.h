/* The garbage collector: deletes or orphans the objects whose owner is being deleted. */
#pragma once

#include "agent/runtime/runtime.h"

/* Checks whether the owner is an instance or a group, whose clean-up deletes its dependents. */
gboolean dependents_are_children(const Object *owner);

/* Deletes the owner's dependents, but only disowns those that are built in, protected or have
 * another owner. Returns a dependent whose deletion is still pending, or NULL. */
const Object *dependents_delete(Runtime *runtime, const Object *owner);

/* Returns a dependent that a foreground deletion must wait for, or NULL. */
const Object *dependents_find_blocking(const Runtime *runtime, const Object *owner);

void dependents_orphan(Runtime *runtime, const Object *owner);

/* Removes the owner's Events. The functions above skip them, so they last as long as the owner. */
void dependents_remove_events(Runtime *runtime, const Object *owner);
