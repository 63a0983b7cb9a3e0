/* Reads the planner's Member from the status and annotations of a DVPInstance. */
#pragma once

#include "group/plan.h"

/* Returns the index in the instance's name, or -1 if the object is not an instance of `group`. */
gint64 member_index(const InstanceGroup *group, AnyObject object);

/* Fills in every field but `drift`. The result's `state` is a copy of `stored`, which may be NULL,
 * and the caller frees it. */
Member member_read(const Instance *instance, gint64 index, const MemberState *stored);

/* Returns the cause for which a controller has marked the instance unhealthy, or NULL. */
const char *member_unhealthy_cause(const Instance *instance);

Removal member_read_removal(const Instance *instance);

/* Returns whether the instance's user data has changed since its root disk first booted. */
gboolean member_has_new_user_data(const Instance *instance);
