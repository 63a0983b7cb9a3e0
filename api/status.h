/* Reads and writes the common parts of an object's status: conditions, phase and summary. */
#pragma once

#include "base/json.h"

/* Sets a condition. lastTransitionTime changes only when `is_true` does. `message` may be NULL. */
void condition_set(json_t *status, const char *type, gboolean is_true, const char *reason,
                   const char *message);

void condition_remove(json_t *status, const char *type);

/* Look up a condition. Types are compared case-insensitively, as in kubectl. */
json_t *condition_find(const json_t *status, const char *type);
gboolean condition_is_true(const json_t *status, const char *type);

/* Sets the phase and the summary. `state` is one word; `tip` is the user's next step, or NULL. */
void status_report(json_t *status, const char *phase, const char *state, const char *tip,
                   const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Sets a condition, using the summary's state and message as its reason and message. */
void condition_set_from_summary(json_t *status, const char *type, gboolean is_true);
