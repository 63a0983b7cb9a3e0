#pragma once

#include "group/goal.h"

/* What a verdict does to its instance. */

gboolean orders_delete(const Member *member, const Verdict *verdict);

/* The instance with its new orders and marks, or NULL if it stays as it is or is deleted. It shares
 * the status. `token` is for a restart, and must differ from the instance's last. */
json_t *orders_edit(const GroupGoal *goal, const GroupView *view, const Member *member,
                    const Verdict *verdict, const char *token);

typedef void (*StepListener)(gboolean warning, const char *reason, const char *message,
                             gpointer data);

/* Calls `hear` for each event that the group has by the step. */
void orders_tell(const GroupView *view, const Member *member, const Verdict *verdict,
                 StepListener hear, gpointer data);
