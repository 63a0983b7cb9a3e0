/* Assesses an object's health. A verdict is the object's status summary, corrected by the state of
 * its domain. */
#pragma once

#include "cli/inspect/snapshot.h"

/* These leave out the subject: the kind, namespace and name. `message` and `tip` may be NULL. */
Verdict *verdict_of(const Snapshot *snapshot, const Object *object);
Verdict *verdict_new(Health health, const char *state, const char *message, const char *tip);

void verdict_set_subject(Verdict *verdict, const char *kind, const char *namespace,
                         const char *name);

/* Adds sentences that say which data in a report may be stale or missing. */
void verdict_add_caveats(TextList *caveats, const Snapshot *snapshot);
