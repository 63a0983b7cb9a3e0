#pragma once

#include "group/report.h"

/* What there is to say about a group or one of its instances. */

/* The summary tells of the first in this order. */
typedef enum {
    FINDING_HEALTH_UNKNOWN,
    FINDING_CLASS,
    FINDING_HALT,
    FINDING_NOT_CREATED,
    FINDING_PAUSE,
    FINDING_DRAIN,
    FINDING_SHORTAGE,
    FINDING_REPAIR,
    FINDING_PROGRESS,
    FINDING_BLOCKED,
    FINDING_RULE,
    FINDING_HELD,
    FINDING_UNREADY,
    FINDING_QUEUED,
    FINDING_USER_DATA, /* Last, so that the rest of a roll is followed to its end. */
    FINDING_INFO,      /* It does not keep the group from being complete. */
    FINDING_NONE,
} FindingRank;

typedef struct {
    FindingRank rank;
    const char *phase, *state; /* The group's, if this is what matters most. */
    const char *own_state;     /* For the instance's entry, where that differs. */
    char *message, *tip;
} Finding;

void finding_clear(Finding *concern);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finding, finding_clear)

Finding finding_of_member(const GroupReport *report, const Member *member,
                          const Decision *decision);

/* The name of a step in the status, or NULL. */
const char *finding_step_name(GroupStep step);
