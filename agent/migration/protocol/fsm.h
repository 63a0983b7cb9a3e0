/* The state machine that decides which host owns a migrating VM. Each side commits its state before
 * it acts on it or reports it. Ownership passes when the target commits Starting. fsm.c describes
 * the states.
 *
 * A target with no Migration responds that it never took the VM. That is safe, because it keeps the
 * Migration of a VM that it took until the source confirms that it will not ask again. */
#pragma once

#include "api/types.h"

typedef enum {
    ON_BEGIN,
    ON_COPIED,  /* Everything is sent, and the source's guest is paused. */
    ON_GIVE_UP, /* A failure, a cancellation, a silent peer, or a restart of the agent. */
    ON_DONE,    /* The work of the current state is complete. */
    ON_FENCED,

    /* Requests to the target. A commit counts only once the target has received the whole VM. */
    ON_OFFER,
    ON_COMMIT,
    ON_ABORT,
    ON_FORGET,

    /* Responses of the target. ON_UNDECIDED means that it has not decided yet. */
    ON_UNDECIDED,
    ON_TAKEN,
    ON_REFUSED,
    ON_GONE,
    ON_COUNT,
} MigrationEvent;

/* Returns the next state, which is `state` itself if the event does not apply to it. */
MigrationState migration_fsm_next(MigrationState state, MigrationEvent event);

/* Returns the response of a target that is in `state` after handling a request. */
MigrationEvent migration_fsm_response(MigrationState state);

/* Checks whether this host's objects of the VM are locked in `state`. Locked objects are not
 * reconciled, so they are neither started nor deleted. */
gboolean migration_state_locks_objects(MigrationState state);

/* Checks whether this host deletes its objects and files of the VM in `state`. */
gboolean migration_state_deletes_objects(MigrationState state);

/* These handle only the target's responses. An unknown name parses as ON_UNDECIDED. */
const char *migration_response_name(MigrationEvent response);
MigrationEvent migration_response_parse(const char *name);
