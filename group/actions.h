#pragma once

#include "group/goal.h"

/* What a verdict does to its instance. */

gboolean actions_delete_member(const Member *member, const Decision *decision);

/* The instance with its new orders and marks, or NULL if it stays as it is or is deleted. It shares
 * the status. `token` is for a restart, and must differ from the instance's last. */
json_t *actions_edit_member(const GroupGoal *goal, const GroupView *view, const Member *member,
                            const Decision *decision, const char *token);

typedef void (*StepListener)(gboolean warning, const char *reason, const char *message,
                             gpointer data);

/* Calls `hear` for each event that the group has by the step. */
void actions_report_events(const GroupView *view, const Member *member, const Decision *decision,
                           StepListener hear, gpointer data);
