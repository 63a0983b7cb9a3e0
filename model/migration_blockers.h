/* Lists of blockers, the causes that keep a VM from migrating. */
#pragma once

#include "api/typed.h"

/* The only transient reason: such a blocker clears by itself. */
#define BLOCKER_BUSY "Busy"
/* A fault or a state that may end, but that an operation does not wait for. */
#define BLOCKER_NOT_READY "NotReady"

void blockers_add(MigrationBlockerList *blockers, const char *reason, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds the error as a blocker, if it is set, and clears it. */
void blockers_add_error(MigrationBlockerList *blockers, const char *reason, GError **error);

/* Adds the blockers from a peer's response, with `host` as their host. */
void blockers_add_from_peer(MigrationBlockerList *blockers, const MigrationBlockerList *received,
                            const char *host);

/* Adds an Unreachable blocker for a failed request to the peer `host`. */
void blockers_add_unreachable(MigrationBlockerList *blockers, const GError *error,
                              const char *host);

gboolean blockers_are_transient(const MigrationBlockerList *blockers);

/* Joins the messages with semicolons. Omits transient blockers if there is a permanent one. */
char *blockers_format(const MigrationBlockerList *blockers);
