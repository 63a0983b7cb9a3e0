#pragma once

#include "group/plan.h"

/* What a group wants its instances to be. */
typedef struct {
    const json_t *group;
    json_t *class_spec; /* NULL if the class does not exist. */
    char *class_digest;
} GroupGoal;

const char *group_class_name(const json_t *group);

/* It borrows `group`. `class` may be NULL. */
GroupGoal goal_read(const json_t *group, const json_t *class);
void goal_clear(GroupGoal *goal);

/* A Member for each of `objects` that is an instance of the group, by index. Each borrows its
 * instance. */
GArray *goal_read_members(const GroupGoal *goal, const json_t *objects);

/* As of now, and borrowing `members`. The two questions are left to the caller. */
GroupView goal_view(const GroupGoal *goal, const GArray *members, gboolean has_usable_class);
