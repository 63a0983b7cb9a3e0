#include "agent/migration/protocol/fsm.h"

#include "base/text.h"

// clang-format off
static const struct {
    MigrationState from;
    MigrationEvent event;
    MigrationState to;
} transitions[] = {
    { MIGRATION_SETTLED,      ON_BEGIN,   MIGRATION_SENDING },
    { MIGRATION_SENDING,      ON_COPIED,  MIGRATION_SWITCHOVER },
    { MIGRATION_SENDING,      ON_GIVE_UP, MIGRATION_RESUMING },
    { MIGRATION_SENDING,      ON_FENCED,  MIGRATION_RESUMING },
    { MIGRATION_SWITCHOVER, ON_TAKEN,   MIGRATION_LEAVING },
    { MIGRATION_SWITCHOVER, ON_REFUSED, MIGRATION_RESUMING },
    { MIGRATION_SWITCHOVER, ON_GONE,    MIGRATION_RESUMING },
    { MIGRATION_SWITCHOVER, ON_FENCED,  MIGRATION_RESETTING },
    { MIGRATION_LEAVING,      ON_DONE,    MIGRATION_REMOVING },
    { MIGRATION_REMOVING,     ON_DONE,    MIGRATION_CLOSING },
    { MIGRATION_CLOSING,      ON_GONE,    MIGRATION_SETTLED },
    { MIGRATION_CLOSING,      ON_FENCED,  MIGRATION_SETTLED },
    { MIGRATION_RESUMING,     ON_DONE,    MIGRATION_ABORTING },
    { MIGRATION_RESETTING,    ON_DONE,    MIGRATION_SETTLED },
    { MIGRATION_ABORTING,    ON_DONE,    MIGRATION_SETTLED },
    { MIGRATION_ABORTING,    ON_FENCED,  MIGRATION_SETTLED },

    { MIGRATION_SETTLED,      ON_OFFER,   MIGRATION_RECEIVING },
    { MIGRATION_RECEIVING,    ON_COMMIT,  MIGRATION_STARTING },
    { MIGRATION_RECEIVING,    ON_ABORT,   MIGRATION_DISCARDING },
    { MIGRATION_RECEIVING,    ON_GIVE_UP, MIGRATION_DISCARDING },
    { MIGRATION_RECEIVING,    ON_FENCED,  MIGRATION_DISCARDING },
    { MIGRATION_STARTING,     ON_DONE,    MIGRATION_ARRIVED },
    { MIGRATION_ARRIVED,      ON_FORGET,  MIGRATION_SETTLED },
    { MIGRATION_ARRIVED,      ON_FENCED,  MIGRATION_SETTLED },
    { MIGRATION_DISCARDING,   ON_DONE,    MIGRATION_CLEARING },
    { MIGRATION_CLEARING,     ON_DONE,    MIGRATION_SETTLED },
};

static const struct {
    const char *name;
    enum { OBJECTS_FREE, OBJECTS_LOCKED, OBJECTS_DELETED } objects;
    MigrationEvent response;
} states[MIGRATION_STATE_COUNT] = {
    [MIGRATION_SETTLED]      = { "Settled",     OBJECTS_FREE,    ON_GONE },
    [MIGRATION_SENDING]      = { "Sending",     OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_SWITCHOVER] = { "HandingOver", OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_LEAVING]      = { "Leaving",     OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_REMOVING]     = { "Removing",    OBJECTS_DELETED, ON_UNDECIDED },
    [MIGRATION_CLOSING]      = { "Closing",     OBJECTS_FREE,    ON_UNDECIDED },
    [MIGRATION_RESUMING]     = { "Resuming",    OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_RESETTING]    = { "Resetting",   OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_ABORTING]    = { "Recalling",   OBJECTS_FREE,    ON_UNDECIDED },
    [MIGRATION_RECEIVING]    = { "Receiving",   OBJECTS_LOCKED,  ON_UNDECIDED },
    [MIGRATION_STARTING]     = { "Starting",    OBJECTS_LOCKED,  ON_TAKEN },
    [MIGRATION_ARRIVED]      = { "Arrived",     OBJECTS_FREE,    ON_TAKEN },
    [MIGRATION_DISCARDING]   = { "Discarding",  OBJECTS_LOCKED,  ON_REFUSED },
    [MIGRATION_CLEARING]     = { "Clearing",    OBJECTS_DELETED, ON_REFUSED },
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

const char *migration_state_name(MigrationState state)
{
    return states[state].name;
}

MigrationState migration_state_parse(const char *name)
{
    MigrationState state = MIGRATION_STATE_COUNT - 1;
    while (state != MIGRATION_SETTLED && g_strcmp0(states[state].name, name) != 0)
        state--;
    return state;
}

const char *migration_response_name(MigrationEvent response)
{
    return response_names[response - ON_UNDECIDED];
}

MigrationEvent migration_response_parse(const char *name)
{
    return (MigrationEvent)(ON_UNDECIDED + MAX(text_index(response_names, name), 0));
}
