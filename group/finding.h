#pragma once

#include "group/report.h"

/* What there is to say about a group or one of its instances. */

/* The summary tells of the first in this order. */
typedef enum {
    URGENCY_STANDSTILL,
    URGENCY_CLASS,
    URGENCY_HALT,
    URGENCY_UNMADE,
    URGENCY_PAUSE,
    URGENCY_DRAIN,
    URGENCY_LACK,
    URGENCY_REPAIR,
    URGENCY_PROGRESS,
    URGENCY_REFUSAL,
    URGENCY_RULE,
    URGENCY_HELD,
    URGENCY_UNREADY,
    URGENCY_TURN,
    URGENCY_USER_DATA, /* Last, so that the rest of a roll is followed to its end. */
    URGENCY_REMARK,    /* It does not keep the group from being complete. */
    URGENCY_NONE,
} Urgency;

typedef struct {
    Urgency urgency;
    const char *phase, *state; /* The group's, if this is what matters most. */
    const char *own_state;     /* For the instance's entry, where that differs. */
    char *message, *tip;
} Concern;

void concern_clear(Concern *concern);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Concern, concern_clear)

Concern concern_of_member(const GroupReport *report, const Member *member, const Verdict *verdict);

/* The name of a step in the status, or NULL. */
const char *concern_step_name(GroupStep step);
