/* Turns the planner's decision for a member into an edit or a deletion of the instance, and into
 * Events. group/executor.h writes the result. */
#pragma once

#include "group/goal.h"

/* Returns whether the decision deletes the instance now. */
gboolean actions_should_delete_member(const Member *member, const Decision *decision);

/* Returns a copy of the instance with the decision applied, or NULL if the instance is unchanged or
 * is to be deleted. */
Instance *actions_edit_member(const GroupGoal *goal, const GroupView *view, const Member *member,
                              const Decision *decision);

typedef void (*StepListener)(gpointer data, gboolean warning, const char *reason,
                             const char *message);

/* Calls `listener` for each Event that the step causes on the group. */
void actions_report_events(const GroupView *view, const Member *member, const Decision *decision,
                           StepListener listener, gpointer data);
