#pragma once

#include "base/json.h"

/* What keeps a machine from moving is a list of {reason, message, host, transient}. */

/* The one reason that waiting takes away. */
#define BLOCKER_BUSY "Busy"

void blockers_add(json_t *blockers, const char *reason, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds the error, if there is one, and clears it. */
void blockers_add_error(json_t *blockers, const char *reason, GError **error);

/* Adds those that a peer has answered with, under its name. */
void blockers_add_from_peer(json_t *blockers, const json_t *answered, const char *host);

/* For a call of that peer that has failed. */
void blockers_add_unreachable(json_t *blockers, const GError *error, const char *host);

gboolean blockers_are_transient(const json_t *blockers);

/* With semicolons between. Those that last come alone, if there are any. */
char *blockers_format(const json_t *blockers);
