#pragma once

#include "group/plan.h"

/* Something that the planner knows only as a flag. The summary's fields, or all NULL. */
typedef struct {
    const char *phase, *state, *message, *tip;
} GroupBlocker;

typedef struct {
    const json_t *group;
    const GroupView *view; /* Each member's data is its instance. */
    const GroupPlan *plan;
    GroupBlocker health_unknown; /* Why the view is blind. */
    GroupBlocker unusable;       /* Why the class can be neither rolled out nor made. */
    GroupBlocker not_created;    /* Why no instance could be made. */
    const char *shortage;        /* What the host lacks for one more. */
    const json_t *created;       /* The instances that this pass has made. */
} GroupReport;

/* Writes the counts, the instances with their records, the summary and the conditions. */
void group_report(const GroupReport *report, json_t *status);
