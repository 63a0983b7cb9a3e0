/* Deletes objects as Kubernetes does, with finalizers and propagation policies. */
#pragma once

#include "agent/runtime/agent_state.h"
#include "api/propagation.h"

/* Marks the object as being deleted, and returns a new reference to that version. If there is
 * nothing to wait for or clean up, removes the object instead and returns NULL. */
json_t *deletion_begin(Agent *agent, const json_t *object, Propagation propagation);

/* Returns what deletion_begin would, but stores nothing. */
json_t *deletion_preview(const Agent *agent, const json_t *object, Propagation propagation);

/* Deletes an object on the agent's behalf. With `orphan`, its dependents are kept; otherwise its
 * finalizers decide. */
void deletion_request(Agent *agent, const json_t *object, gboolean orphan);

/* Handles the finalizers `orphan` and `foregroundDeletion` of an object that is being deleted, and
 * removes each when its work is done. Returns the stored version. Sets `awaited` to a dependent
 * that must be deleted first, or to NULL. */
json_t *deletion_collect(Agent *agent, json_t *object, json_t **awaited);

/* Checks whether the object's dependents are being deleted before it. FALSE while it is paused. */
gboolean deletion_is_in_foreground(const json_t *object);

/* Returns a clause that says what blocks the deletion, apart from dependents, or NULL. Sets `tip`
 * if the user has to act. */
char *deletion_blocker(const Agent *agent, const json_t *object, const char **tip);

/* Reports in the owner's status that it is waiting for this dependent to be deleted. */
void deletion_report_dependent(json_t *status, const json_t *dependent);

void deletion_finish(Agent *agent, const json_t *object);
