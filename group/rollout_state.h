#pragma once

#include "group/plan.h"

/* The planner's input and memory as they are stored.
 *
 * A group's status has:
 *   record              a RolloutState
 *   instances[].record  a MemberState, with the UID of the instance that it is for
 *   nextIndex           above every index that it has used
 *   departedIndexes     those of instances that live on under their names on other hosts
 *   hostBootID          the boot in which its instances' unready times were taken */

GroupPolicy group_policy_read(const json_t *group);

/* The writers give NULL for an empty record, and the readers take NULL. */
json_t *rollout_state_write(const RolloutState *record);
RolloutState rollout_state_read(const json_t *stored);
json_t *member_state_write(const MemberState *record);
MemberState member_state_read(const json_t *stored);
