/* Writes a group's status from its plan. */
#pragma once

#include "group/plan.h"

/* Explains a blocker that the planner sees only as a flag. These are the fields of the status
 * summary, or all zero if there is no blocker. */
typedef struct {
    Reason state;
    const char *message, *tip;
} GroupBlocker;

typedef struct {
    const InstanceGroup *group;
    const GroupView *view;
    const GroupPlan *plan;
    GroupBlocker health_unknown;   /* Why the members' health is stale. */
    GroupBlocker class_blocker;    /* Why the class cannot be rolled out or instantiated. */
    GroupBlocker creation_blocker; /* Why no instance could be created. */
    const char *shortage;          /* What the host lacks for one more instance. */
    const GPtrArray *created;      /* The instances that this reconcile has created. */
} GroupReport;

/* Writes the counts, the rollout state, the instance entries, the summary and the conditions to
 * the status of `edited`, which is a copy of the report's group. */
void group_report(const GroupReport *report, InstanceGroup *edited);
