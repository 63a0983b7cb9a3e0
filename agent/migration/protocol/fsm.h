#pragma once

#include <glib.h>

/* Which host owns a machine that moves. Each side stores its step before it acts on it or tells of
 * it. Ownership passes at one instant: when the target stores MIGRATION_STARTING.
 *
 * A target with no record answers that it never took the machine. That is true, because it keeps
 * the record of one that it took until the source has said that it will not ask again. */

typedef enum {
    MIGRATION_SETTLED, /* Also where there is no record. */

    MIGRATION_SENDING,      /* The source's guest runs on while it is copied. */
    MIGRATION_HANDING_OVER, /* It stands still, and the target may have taken it. */
    MIGRATION_LEAVING,      /* The target has; the source's QEMU is ended. */
    MIGRATION_REMOVING,     /* The source's objects and files go. */
    MIGRATION_CLOSING,      /* The target is told to forget. */
    MIGRATION_RESUMING,     /* The target never will; the guest goes on. */
    MIGRATION_RESETTING,    /* A fenced target may have run it, so its memory here is stale. */
    MIGRATION_RECALLING,    /* The target is told once. If it misses that, silence tells it. */

    MIGRATION_RECEIVING,
    MIGRATION_STARTING,
    MIGRATION_ARRIVED,
    MIGRATION_DISCARDING, /* The target's QEMU, which never ran, is ended. */
    MIGRATION_CLEARING,   /* The target's objects and files go. */
    MIGRATION_STATE_COUNT,
} MigrationState;

typedef enum {
    ON_BEGIN,
    ON_COPIED,  /* All is sent, and the source's guest stands still. */
    ON_GIVE_UP, /* A failure, a cancellation, a silent peer, or a restart of the agent. */
    ON_DONE,    /* The step's own work is. */
    ON_FENCED,

    /* What the target hears. A commit counts only once the target has all of the machine. */
    ON_OFFER,
    ON_COMMIT,
    ON_ABORT,
    ON_FORGET,

    /* What it answers. */
    ON_OPEN,
    ON_TAKEN,
    ON_REFUSED,
    ON_GONE,
    ON_COUNT,
} MigrationEvent;

/* An event that means nothing in a step leaves it as it is. */
MigrationState migration_fsm_next(MigrationState step, MigrationEvent event);

/* The answer of a target that is in this step after what it has heard. */
MigrationEvent migration_fsm_response(MigrationState step);

/* Whether the machine's objects on this side are kept from their reconcilers, and so from starting
 * and from deletion. */
gboolean migration_state_locks_objects(MigrationState step);

/* Whether this side's objects and files of the machine are to go. */
gboolean migration_state_deletes_objects(MigrationState step);

const char *migration_state_name(MigrationState step);
MigrationState migration_state_parse(const char *name);

/* For answers alone. An unknown name is ON_OPEN. */
const char *migration_response_name(MigrationEvent answer);
MigrationEvent migration_response_parse(const char *name);
