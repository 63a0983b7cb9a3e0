/* A finding explains the state of a group or of one of its instances. The most important finding
 * becomes the group's status summary. */
#pragma once

#include "group/report.h"

/* Ordered by importance, highest first. */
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
    FINDING_USER_DATA, /* Ranked low, so that the rest of a rollout is reported first. */
    FINDING_INFO,      /* Does not keep the group from being complete. */
    FINDING_NONE,
} FindingRank;

typedef struct {
    FindingRank rank;
    Reason state;        /* For the group, if this finding is the most important. */
    Reason member_state; /* For the instance's status entry, or unset to use `state`. */
    char *message, *tip;
} Finding;

void finding_clear(Finding *finding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finding, finding_clear)

Finding finding_of_member(const GroupReport *report, const Member *member,
                          const Decision *decision);

/* Returns the step's name in the status, or NULL for STEP_NONE. */
const char *finding_step_name(GroupStep step);
