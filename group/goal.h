/* Compares a group's instances with their desired state, and builds the planner's input. */
#pragma once

#include "group/plan.h"

typedef struct {
    const InstanceGroup *group;
    InstanceClassSpec *class_spec; /* NULL if the class does not exist. */
    char *class_digest;
} GroupGoal;

const char *group_class_name(const InstanceGroup *group);
GroupPolicy group_policy_read(const InstanceGroup *group);

/* Returns the value of UPDATE_ANNOTATION that requests a result of class_spec_of. Specs that are
 * typed_equal have the same digest, as an edit between them wakes no group and reaches no host. */
char *goal_class_digest(const InstanceClassSpec *spec);

/* The result borrows `group`. `class` may be NULL. */
GroupGoal goal_read(const InstanceGroup *group, const InstanceClass *class);
void goal_clear(GroupGoal *goal);

/* Returns a Member for each of `objects` that is an instance of the group, sorted by index. Each
 * Member borrows its instance, and the array owns their states. `objects` may be NULL. */
GArray *goal_read_members(const GroupGoal *goal, const GPtrArray *objects);

/* Returns a view for the current time that borrows `members` and the group's status. The caller
 * sets the callbacks. Without a usable class, the view is cordoned and the rollout paused. */
GroupView goal_view(const GroupGoal *goal, const GArray *members, gboolean has_usable_class);
