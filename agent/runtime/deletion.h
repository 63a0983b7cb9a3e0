/* Deletes objects as Kubernetes does, with finalizers and propagation policies. */
#pragma once

#include "agent/runtime/runtime.h"
#include "api/propagation.h"

/* Marks the object as being deleted, and returns a new reference to that version. If there is
 * nothing to wait for or clean up, removes the object instead and returns NULL. */
Object *deletion_begin(Runtime *runtime, AnyObject object, Propagation propagation);

/* Returns what deletion_begin would, but stores nothing. */
Object *deletion_preview(const Runtime *runtime, AnyObject object, Propagation propagation);

/* Deletes an object on the agent's behalf. With `orphan`, its dependents are kept; otherwise its
 * finalizers decide. */
void deletion_request(Runtime *runtime, AnyObject object, gboolean orphan);

/* Handles the finalizers `orphan` and `foregroundDeletion` of an object that is being deleted, and
 * removes each when its work is done. Returns a dependent that must be deleted first, or NULL. */
const Object *deletion_collect(Runtime *runtime, const Object *object);

/* Checks whether the object's dependents are being deleted before it. FALSE while it is paused. */
gboolean deletion_is_in_foreground(AnyObject object);

/* Returns a clause that says what blocks the deletion, apart from dependents, or NULL. Sets `tip`
 * if the user has to act. */
char *deletion_blocker(const Runtime *runtime, AnyObject object, const char **tip);

/* Reports in the owner's status that it is waiting for this dependent to be deleted. */
void deletion_report_dependent(MutableObject owner, const Object *dependent);

void deletion_finish(Runtime *runtime, AnyObject object);
