/* Compares a group's instances with their desired state, and builds the planner's input. */
#pragma once

#include "group/plan.h"

typedef struct {
    const json_t *group;
    json_t *class_spec; /* NULL if the class does not exist. */
    char *class_digest;
} GroupGoal;

const char *group_class_name(const json_t *group);

/* The result borrows `group`. `class` may be NULL. */
GroupGoal goal_read(const json_t *group, const json_t *class);
void goal_clear(GroupGoal *goal);

/* Returns a Member for each of `objects` that is an instance of the group, sorted by index. Each
 * Member borrows its instance. */
GArray *goal_read_members(const GroupGoal *goal, const json_t *objects);

/* Returns a view for the current time that borrows `members`. The caller sets the callbacks.
 * Without a usable class, the view is cordoned and the rollout paused. */
GroupView goal_view(const GroupGoal *goal, const GArray *members, gboolean has_usable_class);
