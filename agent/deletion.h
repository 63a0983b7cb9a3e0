#pragma once

#include "agent/agent.h"

/* Marks the object as being deleted, or removes it if it has nothing to wait for or clean up.
 * With `orphan`, what it owns stays. */
void deletion_request(Agent *agent, const json_t *object, gboolean orphan);

/* What keeps the object from going, as a clause, or NULL. `tip` is set if someone has to act. */
char *deletion_obstacle(const Agent *agent, const json_t *object, const char **tip);

/* Deletes what the object alone owns. Returns one dependent that is still there, or NULL. */
json_t *deletion_cascade(Agent *agent, const json_t *owner);

/* Reports in the owner's status that it waits for this dependent to go. */
void deletion_report_part(json_t *status, const json_t *part);

void deletion_finish(Agent *agent, const json_t *object);
