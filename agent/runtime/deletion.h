#pragma once

#include "agent/runtime/agent_state.h"
#include "api/propagation.h"

/* Marks the object as being deleted, and returns a new reference to that version. If it has nothing
 * to wait for or clean up, it is removed instead, and the result is NULL. */
json_t *deletion_begin(Agent *agent, const json_t *object, Propagation propagation);

/* The same result, with nothing stored. */
json_t *deletion_preview(const Agent *agent, const json_t *object, Propagation propagation);

/* For the agent's own deletions. With `orphan`, what the object owns stays. Without, its finalizers
 * decide. */
void deletion_request(Agent *agent, const json_t *object, gboolean orphan);

/* The garbage collector's step for an object that is being deleted: it does what the finalizers
 * `orphan` and `foregroundDeletion` ask for, and removes them when that is done. Returns the stored
 * version. `awaited` is set to a dependent that has to go first, or to NULL. */
json_t *deletion_collect(Agent *agent, json_t *object, json_t **awaited);

/* Whether its dependents are being deleted ahead of it. A pause holds that back. */
gboolean deletion_is_in_foreground(const json_t *object);

/* What keeps the object from going, other than its dependents, as a clause, or NULL. `tip` is set
 * if someone has to act. */
char *deletion_blocker(const Agent *agent, const json_t *object, const char **tip);

/* Reports in the owner's status that it waits for this dependent to go. */
void deletion_report_dependent(json_t *status, const json_t *part);

void deletion_finish(Agent *agent, const json_t *object);
