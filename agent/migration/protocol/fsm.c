#include "agent/migration/protocol/fsm.h"

#include "base/text.h"

// clang-format off
static const struct {
    MigrationState from;
    MigrationEvent event;
    MigrationState to;
} transitions[] = {
    { MIGRATION_STATE_SETTLED,      ON_BEGIN,   MIGRATION_STATE_SENDING },
    { MIGRATION_STATE_SENDING,      ON_COPIED,  MIGRATION_STATE_HANDING_OVER },
    { MIGRATION_STATE_SENDING,      ON_GIVE_UP, MIGRATION_STATE_RESUMING },
    { MIGRATION_STATE_SENDING,      ON_FENCED,  MIGRATION_STATE_RESUMING },
    { MIGRATION_STATE_HANDING_OVER, ON_TAKEN,   MIGRATION_STATE_LEAVING },
    { MIGRATION_STATE_HANDING_OVER, ON_REFUSED, MIGRATION_STATE_RESUMING },
    { MIGRATION_STATE_HANDING_OVER, ON_GONE,    MIGRATION_STATE_RESUMING },
    { MIGRATION_STATE_HANDING_OVER, ON_FENCED,  MIGRATION_STATE_RESETTING },
    { MIGRATION_STATE_LEAVING,      ON_DONE,    MIGRATION_STATE_REMOVING },
    { MIGRATION_STATE_REMOVING,     ON_DONE,    MIGRATION_STATE_CLOSING },
    { MIGRATION_STATE_CLOSING,      ON_GONE,    MIGRATION_STATE_SETTLED },
    { MIGRATION_STATE_CLOSING,      ON_FENCED,  MIGRATION_STATE_SETTLED },
    { MIGRATION_STATE_RESUMING,     ON_DONE,    MIGRATION_STATE_RECALLING },
    { MIGRATION_STATE_RESETTING,    ON_DONE,    MIGRATION_STATE_SETTLED },
    { MIGRATION_STATE_RECALLING,    ON_DONE,    MIGRATION_STATE_SETTLED },
    { MIGRATION_STATE_RECALLING,    ON_FENCED,  MIGRATION_STATE_SETTLED },

    { MIGRATION_STATE_SETTLED,      ON_OFFER,   MIGRATION_STATE_RECEIVING },
    { MIGRATION_STATE_RECEIVING,    ON_COMMIT,  MIGRATION_STATE_STARTING },
    { MIGRATION_STATE_RECEIVING,    ON_ABORT,   MIGRATION_STATE_DISCARDING },
    { MIGRATION_STATE_RECEIVING,    ON_GIVE_UP, MIGRATION_STATE_DISCARDING },
    { MIGRATION_STATE_RECEIVING,    ON_FENCED,  MIGRATION_STATE_DISCARDING },
    { MIGRATION_STATE_STARTING,     ON_DONE,    MIGRATION_STATE_ARRIVED },
    { MIGRATION_STATE_ARRIVED,      ON_FORGET,  MIGRATION_STATE_SETTLED },
    { MIGRATION_STATE_ARRIVED,      ON_FENCED,  MIGRATION_STATE_SETTLED },
    { MIGRATION_STATE_DISCARDING,   ON_DONE,    MIGRATION_STATE_CLEARING },
    { MIGRATION_STATE_CLEARING,     ON_DONE,    MIGRATION_STATE_SETTLED },
};

static const struct {
    enum { OBJECTS_FREE, OBJECTS_LOCKED, OBJECTS_DELETED } objects;
    MigrationEvent response;
} states[MIGRATION_STATE_COUNT] = {
    /* Also the state when no Migration exists. */
    [MIGRATION_STATE_SETTLED]      = { OBJECTS_FREE,    ON_GONE },

    /* On the source. The guest keeps running while it is copied. */
    [MIGRATION_STATE_SENDING]      = { OBJECTS_LOCKED,  ON_UNDECIDED },
    /* The switchover: the guest is paused, and the target may have taken it. */
    [MIGRATION_STATE_HANDING_OVER] = { OBJECTS_LOCKED,  ON_UNDECIDED },
    /* The target has taken the VM; the source stops its QEMU. */
    [MIGRATION_STATE_LEAVING]      = { OBJECTS_LOCKED,  ON_UNDECIDED },
    /* The source deletes its objects and files. */
    [MIGRATION_STATE_REMOVING]     = { OBJECTS_DELETED, ON_UNDECIDED },
    /* The source tells the target to forget the migration. */
    [MIGRATION_STATE_CLOSING]      = { OBJECTS_FREE,    ON_UNDECIDED },
    /* The target will never take the VM; the guest resumes. */
    [MIGRATION_STATE_RESUMING]     = { OBJECTS_LOCKED,  ON_UNDECIDED },
    /* Powers off a stale guest, which a fenced target may have run. */
    [MIGRATION_STATE_RESETTING]    = { OBJECTS_LOCKED,  ON_UNDECIDED },
    /* The source sends an abort; if that is lost, the target times out. */
    [MIGRATION_STATE_RECALLING]    = { OBJECTS_FREE,    ON_UNDECIDED },

    /* On the target. */
    [MIGRATION_STATE_RECEIVING]    = { OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_STATE_STARTING]     = { OBJECTS_LOCKED,  ON_TAKEN },
    [MIGRATION_STATE_ARRIVED]      = { OBJECTS_FREE,    ON_TAKEN },
    /* The target stops its QEMU, in which the guest never ran. */
    [MIGRATION_STATE_DISCARDING]   = { OBJECTS_LOCKED,  ON_REFUSED },
    /* The target deletes its objects and files. */
    [MIGRATION_STATE_CLEARING]     = { OBJECTS_DELETED, ON_REFUSED },
};
// clang-format on

static const char *const response_names[] = { "Open", "Taken", "Refused", "Gone", NULL };

MigrationState migration_fsm_next(MigrationState state, MigrationEvent event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(transitions); i++)
        if (transitions[i].from == state && transitions[i].event == event)
            return transitions[i].to;
    return state;
}

MigrationEvent migration_fsm_response(MigrationState state)
{
    return states[state].response;
}

gboolean migration_state_locks_objects(MigrationState state)
{
    return states[state].objects == OBJECTS_LOCKED;
}

gboolean migration_state_deletes_objects(MigrationState state)
{
    return states[state].objects == OBJECTS_DELETED;
}

const char *migration_response_name(MigrationEvent response)
{
    return response_names[response - ON_UNDECIDED];
}

MigrationEvent migration_response_parse(const char *name)
{
    return (MigrationEvent)(ON_UNDECIDED + MAX(text_index(response_names, name), 0));
}
