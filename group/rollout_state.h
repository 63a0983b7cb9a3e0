/* Reads a group's policy from its spec, and converts the planner's state to and from JSON.
 *
 * A group's status stores:
 *   record              a RolloutState
 *   instances[].record  a MemberState, next to the UID of its instance
 *   nextIndex           higher than every index that the group has used
 *   departedIndexes     the indexes of instances that migrated away and keep their names
 *   hostBootID          the host boot in which the instances' unready times were recorded */
#pragma once

#include "group/plan.h"

GroupPolicy group_policy_read(const json_t *group);

/* The writers return NULL for an empty state, and the readers accept NULL. */
json_t *rollout_state_write(const RolloutState *state);
RolloutState rollout_state_read(const json_t *stored);
json_t *member_state_write(const MemberState *state);
MemberState member_state_read(const json_t *stored);
