/* A blocker is why an object cannot take its next step. The function that finds one returns it, and
 * the reconciler chooses which to report as the summary. */
#pragma once

#include "agent/store/store.h"
#include "api/status.h"

typedef Summary Blocker;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blocker, typed_free_summary)

/* `tip` is the user's next step, or NULL. */
Blocker *blocker_new(Reason reason, const char *tip, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Describes the wait for another object, which is missing, being deleted or not ready. If it is not
 * ready, its message and tip are included. */
Blocker *blocker_wait_for(const Store *store, Reason reason, KindId kind, const char *namespace,
                          const char *name);

/* Sets the condition to False with the blocker's reason and message, or to True if `blocker` is
 * NULL. Returns `blocker`. */
Blocker *blocker_set_condition(MutableObject any, const char *type, Blocker *blocker);

/* Sets the object's summary and phase, and frees `blocker`. */
void blocker_report(MutableObject any, Blocker *blocker);
