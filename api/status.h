/* Reads and writes the common parts of an object's status: conditions, phase and summary. */
#pragma once

#include "api/object.h"
#include "api/reason.h"

/* Sets a condition. lastTransitionTime changes only when `is_true` does. `message` may be NULL. */
void condition_set(MutableObject any, const char *type, gboolean is_true, const char *reason,
                   const char *message);

/* Sets a condition, using the summary's state and message as its reason and message. */
void condition_set_from_summary(MutableObject any, const char *type, gboolean is_true);
void condition_remove(MutableObject any, const char *type);

/* Look up a condition of an object, which may be NULL. Types are compared case-insensitively, as in
 * kubectl. An absent condition is neither true nor false. */
const Condition *condition_find(AnyObject any, const char *type);
gboolean condition_is_true(AnyObject any, const char *type);
gboolean condition_is_false(AnyObject any, const char *type);

/* Sets the summary, and the phase that the table of reasons gives. `tip` is the user's next step,
 * or NULL. The arguments may borrow from the present summary. */
void status_report(MutableObject any, Reason reason, const char *tip, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void status_report_summary(MutableObject any, const Summary *summary);

/* Return the state and the phase for display, also if only a later version knows them. NULL if the
 * object has none. */
const char *status_state_name(AnyObject any);
const char *status_phase_name(AnyObject any);
