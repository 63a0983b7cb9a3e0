/* Writes a group's status from its plan. */
#pragma once

#include "group/plan.h"

/* Explains a blocker that the planner sees only as a flag. These are the fields of the status
 * summary, or all NULL if there is no blocker. */
typedef struct {
    const char *phase, *state, *message, *tip;
} GroupBlocker;

typedef struct {
    const json_t *group;
    const GroupView *view; /* Each member's `data` is its instance. */
    const GroupPlan *plan;
    GroupBlocker health_unknown;   /* Why the members' health is stale. */
    GroupBlocker class_blocker;    /* Why the class cannot be rolled out or instantiated. */
    GroupBlocker creation_blocker; /* Why no instance could be created. */
    const char *shortage;          /* What the host lacks for one more instance. */
    const json_t *created;         /* The instances that this reconcile has created. */
} GroupReport;

/* Writes the counts, the rollout state, the instance entries, the summary and the conditions. */
void group_report(const GroupReport *report, json_t *status);
