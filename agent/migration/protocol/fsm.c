#include "agent/migration/protocol/fsm.h"

#include "base/text.h"

// clang-format off
static const struct {
    Step from;
    CustodyEvent event;
    Step to;
} transitions[] = {
    { STEP_SETTLED,      ON_BEGIN,   STEP_SENDING },
    { STEP_SENDING,      ON_COPIED,  STEP_HANDING_OVER },
    { STEP_SENDING,      ON_GIVE_UP, STEP_RESUMING },
    { STEP_SENDING,      ON_FENCED,  STEP_RESUMING },
    { STEP_HANDING_OVER, ON_TAKEN,   STEP_LEAVING },
    { STEP_HANDING_OVER, ON_REFUSED, STEP_RESUMING },
    { STEP_HANDING_OVER, ON_GONE,    STEP_RESUMING },
    { STEP_HANDING_OVER, ON_FENCED,  STEP_RESETTING },
    { STEP_LEAVING,      ON_DONE,    STEP_REMOVING },
    { STEP_REMOVING,     ON_DONE,    STEP_CLOSING },
    { STEP_CLOSING,      ON_GONE,    STEP_SETTLED },
    { STEP_CLOSING,      ON_FENCED,  STEP_SETTLED },
    { STEP_RESUMING,     ON_DONE,    STEP_RECALLING },
    { STEP_RESETTING,    ON_DONE,    STEP_SETTLED },
    { STEP_RECALLING,    ON_DONE,    STEP_SETTLED },
    { STEP_RECALLING,    ON_FENCED,  STEP_SETTLED },

    { STEP_SETTLED,      ON_OFFER,   STEP_RECEIVING },
    { STEP_RECEIVING,    ON_COMMIT,  STEP_STARTING },
    { STEP_RECEIVING,    ON_ABORT,   STEP_DISCARDING },
    { STEP_RECEIVING,    ON_GIVE_UP, STEP_DISCARDING },
    { STEP_RECEIVING,    ON_FENCED,  STEP_DISCARDING },
    { STEP_STARTING,     ON_DONE,    STEP_ARRIVED },
    { STEP_ARRIVED,      ON_FORGET,  STEP_SETTLED },
    { STEP_ARRIVED,      ON_FENCED,  STEP_SETTLED },
    { STEP_DISCARDING,   ON_DONE,    STEP_CLEARING },
    { STEP_CLEARING,     ON_DONE,    STEP_SETTLED },
};

static const struct {
    const char *name;
    enum { PARTS_FREE, PARTS_HELD, PARTS_DROPPED } parts;
    CustodyEvent answer;
} steps[STEP_COUNT] = {
    [STEP_SETTLED]      = { "Settled",     PARTS_FREE,    ON_GONE },
    [STEP_SENDING]      = { "Sending",     PARTS_HELD,    ON_OPEN },
    [STEP_HANDING_OVER] = { "HandingOver", PARTS_HELD,    ON_OPEN },
    [STEP_LEAVING]      = { "Leaving",     PARTS_HELD,    ON_OPEN },
    [STEP_REMOVING]     = { "Removing",    PARTS_DROPPED, ON_OPEN },
    [STEP_CLOSING]      = { "Closing",     PARTS_FREE,    ON_OPEN },
    [STEP_RESUMING]     = { "Resuming",    PARTS_HELD,    ON_OPEN },
    [STEP_RESETTING]    = { "Resetting",   PARTS_HELD,    ON_OPEN },
    [STEP_RECALLING]    = { "Recalling",   PARTS_FREE,    ON_OPEN },
    [STEP_RECEIVING]    = { "Receiving",   PARTS_HELD,    ON_OPEN },
    [STEP_STARTING]     = { "Starting",    PARTS_HELD,    ON_TAKEN },
    [STEP_ARRIVED]      = { "Arrived",     PARTS_FREE,    ON_TAKEN },
    [STEP_DISCARDING]   = { "Discarding",  PARTS_HELD,    ON_REFUSED },
    [STEP_CLEARING]     = { "Clearing",    PARTS_DROPPED, ON_REFUSED },
};
// clang-format on

static const char *const answer_names[] = { "Open", "Taken", "Refused", "Gone", NULL };

Step custody_next(Step step, CustodyEvent event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(transitions); i++)
        if (transitions[i].from == step && transitions[i].event == event)
            return transitions[i].to;
    return step;
}

CustodyEvent custody_answer(Step step)
{
    return steps[step].answer;
}

gboolean custody_holds_parts(Step step)
{
    return steps[step].parts == PARTS_HELD;
}

gboolean custody_drops_parts(Step step)
{
    return steps[step].parts == PARTS_DROPPED;
}

const char *custody_step_name(Step step)
{
    return steps[step].name;
}

Step custody_step_named(const char *name)
{
    Step step = STEP_COUNT - 1;
    while (step != STEP_SETTLED && g_strcmp0(steps[step].name, name) != 0)
        step--;
    return step;
}

const char *custody_answer_name(CustodyEvent answer)
{
    return answer_names[answer - ON_OPEN];
}

CustodyEvent custody_answer_named(const char *name)
{
    return (CustodyEvent)(ON_OPEN + MAX(text_index(answer_names, name), 0));
}
