/* Lists of blockers, the causes that keep a VM from migrating. A list is a JSON array of {reason,
 * message, host, transient}. */
#pragma once

#include "base/json.h"

/* The only transient reason: such a blocker clears by itself. */
#define BLOCKER_BUSY "Busy"

void blockers_add(json_t *blockers, const char *reason, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds the error as a blocker, if it is set, and clears it. */
void blockers_add_error(json_t *blockers, const char *reason, GError **error);

/* Adds the blockers from a peer's response, with `host` as their host. */
void blockers_add_from_peer(json_t *blockers, const json_t *received, const char *host);

/* Adds an Unreachable blocker for a failed request to the peer `host`. */
void blockers_add_unreachable(json_t *blockers, const GError *error, const char *host);

gboolean blockers_are_transient(const json_t *blockers);

/* Joins the messages with semicolons. Omits transient blockers if there is a permanent one. */
char *blockers_format(const json_t *blockers);
