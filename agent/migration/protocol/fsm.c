#include "agent/migration/protocol/fsm.h"

#include "base/text.h"

// clang-format off
static const struct {
    MigrationState from;
    MigrationEvent event;
    MigrationState to;
} transitions[] = {
    { MIGRATION_SETTLED,      ON_BEGIN,   MIGRATION_SENDING },
    { MIGRATION_SENDING,      ON_COPIED,  MIGRATION_HANDING_OVER },
    { MIGRATION_SENDING,      ON_GIVE_UP, MIGRATION_RESUMING },
    { MIGRATION_SENDING,      ON_FENCED,  MIGRATION_RESUMING },
    { MIGRATION_HANDING_OVER, ON_TAKEN,   MIGRATION_LEAVING },
    { MIGRATION_HANDING_OVER, ON_REFUSED, MIGRATION_RESUMING },
    { MIGRATION_HANDING_OVER, ON_GONE,    MIGRATION_RESUMING },
    { MIGRATION_HANDING_OVER, ON_FENCED,  MIGRATION_RESETTING },
    { MIGRATION_LEAVING,      ON_DONE,    MIGRATION_REMOVING },
    { MIGRATION_REMOVING,     ON_DONE,    MIGRATION_CLOSING },
    { MIGRATION_CLOSING,      ON_GONE,    MIGRATION_SETTLED },
    { MIGRATION_CLOSING,      ON_FENCED,  MIGRATION_SETTLED },
    { MIGRATION_RESUMING,     ON_DONE,    MIGRATION_RECALLING },
    { MIGRATION_RESETTING,    ON_DONE,    MIGRATION_SETTLED },
    { MIGRATION_RECALLING,    ON_DONE,    MIGRATION_SETTLED },
    { MIGRATION_RECALLING,    ON_FENCED,  MIGRATION_SETTLED },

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
    enum { PARTS_FREE, PARTS_HELD, PARTS_DROPPED } parts;
    MigrationEvent answer;
} steps[MIGRATION_STATE_COUNT] = {
    [MIGRATION_SETTLED]      = { "Settled",     PARTS_FREE,    ON_GONE },
    [MIGRATION_SENDING]      = { "Sending",     PARTS_HELD,    ON_OPEN },
    [MIGRATION_HANDING_OVER] = { "HandingOver", PARTS_HELD,    ON_OPEN },
    [MIGRATION_LEAVING]      = { "Leaving",     PARTS_HELD,    ON_OPEN },
    [MIGRATION_REMOVING]     = { "Removing",    PARTS_DROPPED, ON_OPEN },
    [MIGRATION_CLOSING]      = { "Closing",     PARTS_FREE,    ON_OPEN },
    [MIGRATION_RESUMING]     = { "Resuming",    PARTS_HELD,    ON_OPEN },
    [MIGRATION_RESETTING]    = { "Resetting",   PARTS_HELD,    ON_OPEN },
    [MIGRATION_RECALLING]    = { "Recalling",   PARTS_FREE,    ON_OPEN },
    [MIGRATION_RECEIVING]    = { "Receiving",   PARTS_HELD,    ON_OPEN },
    [MIGRATION_STARTING]     = { "Starting",    PARTS_HELD,    ON_TAKEN },
    [MIGRATION_ARRIVED]      = { "Arrived",     PARTS_FREE,    ON_TAKEN },
    [MIGRATION_DISCARDING]   = { "Discarding",  PARTS_HELD,    ON_REFUSED },
    [MIGRATION_CLEARING]     = { "Clearing",    PARTS_DROPPED, ON_REFUSED },
};
// clang-format on

static const char *const answer_names[] = { "Open", "Taken", "Refused", "Gone", NULL };

MigrationState migration_fsm_next(MigrationState step, MigrationEvent event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(transitions); i++)
        if (transitions[i].from == step && transitions[i].event == event)
            return transitions[i].to;
    return step;
}

MigrationEvent migration_fsm_response(MigrationState step)
{
    return steps[step].answer;
}

gboolean migration_state_locks_objects(MigrationState step)
{
    return steps[step].parts == PARTS_HELD;
}

gboolean migration_state_deletes_objects(MigrationState step)
{
    return steps[step].parts == PARTS_DROPPED;
}

const char *migration_state_name(MigrationState step)
{
    return steps[step].name;
}

MigrationState migration_state_parse(const char *name)
{
    MigrationState step = MIGRATION_STATE_COUNT - 1;
    while (step != MIGRATION_SETTLED && g_strcmp0(steps[step].name, name) != 0)
        step--;
    return step;
}

const char *migration_response_name(MigrationEvent answer)
{
    return answer_names[answer - ON_OPEN];
}

MigrationEvent migration_response_parse(const char *name)
{
    return (MigrationEvent)(ON_OPEN + MAX(text_index(answer_names, name), 0));
}
