#pragma once

#include "base/json.h"

/* The transition time moves only when `holds` does. `message` may be NULL. */
void condition_set(json_t *status, const char *type, gboolean holds, const char *reason,
                   const char *message);

void condition_remove(json_t *status, const char *type);

/* Compares types without regard to case, as kubectl does. */
json_t *condition_find(const json_t *status, const char *type);
gboolean condition_is_true(const json_t *status, const char *type);

/* Sets the phase and the summary. `state` is one word; `tip` is the next thing to do, or NULL. */
void status_report(json_t *status, const char *phase, const char *state, const char *tip,
                   const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Sets a condition whose reason and message are the summary's. */
void condition_set_from_summary(json_t *status, const char *type, gboolean holds);
