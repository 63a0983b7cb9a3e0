#pragma once

#include "group/plan.h"

/* The planner's input and memory as they are stored.
 *
 * A group's status has:
 *   record              a GroupRecord
 *   instances[].record  a MemberRecord, with the UID of the instance that it is for
 *   nextIndex           above every index that it has used
 *   departedIndexes     those of instances that live on under their names on other hosts
 *   hostBootID          the boot in which its instances' unready times were taken */

GroupPolicy group_policy_read(const json_t *group);

/* The writers give NULL for an empty record, and the readers take NULL. */
json_t *group_record_write(const GroupRecord *record);
GroupRecord group_record_read(const json_t *stored);
json_t *member_record_write(const MemberRecord *record);
MemberRecord member_record_read(const json_t *stored);
