/* The state machine that decides which host owns a migrating VM. Each side commits its state before
 * it acts on it or reports it. Ownership passes when the target commits MIGRATION_STARTING.
 *
 * A target with no Migration responds that it never took the VM. That is safe, because it keeps the
 * Migration of a VM that it took until the source confirms that it will not ask again. */
#pragma once

#include <glib.h>

typedef enum {
    MIGRATION_SETTLED, /* Also the state when no Migration exists. */

    /* States of the source. */
    MIGRATION_SENDING,    /* The guest keeps running while it is copied. */
    MIGRATION_SWITCHOVER, /* Switchover: the guest is paused; the target may have taken it. */
    MIGRATION_LEAVING,    /* The target has taken the VM; the source stops its QEMU. */
    MIGRATION_REMOVING,   /* The source deletes its objects and files. */
    MIGRATION_CLOSING,    /* The source tells the target to forget the migration. */
    MIGRATION_RESUMING,   /* The target will never take the VM; the guest resumes. */
    MIGRATION_RESETTING,  /* Powers off a stale guest, which a fenced target may have run. */
    MIGRATION_ABORTING,   /* The source sends an abort; if that is lost, the target times out. */

    /* States of the target. */
    MIGRATION_RECEIVING,
    MIGRATION_STARTING,
    MIGRATION_ARRIVED,
    MIGRATION_DISCARDING, /* The target stops its QEMU, in which the guest never ran. */
    MIGRATION_CLEARING,   /* The target deletes its objects and files. */
    MIGRATION_STATE_COUNT,
} MigrationState;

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

const char *migration_state_name(MigrationState state);
MigrationState migration_state_parse(const char *name);

/* These handle only the target's responses. An unknown name parses as ON_UNDECIDED. */
const char *migration_response_name(MigrationEvent response);
MigrationEvent migration_response_parse(const char *name);
