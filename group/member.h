/* Reads the planner's Member from the status and annotations of a DVPInstance. */
#pragma once

#include "group/plan.h"

/* Returns the index in the instance's name, or -1 if the object is not an instance of `group`. */
gint64 member_index(const json_t *group, const json_t *instance);

/* Fills in every field but `drift`, and sets `data` to `instance`. `entry` is the instance's entry
 * in the group's status, or NULL. */
Member member_read(json_t *instance, gint64 index, const json_t *entry);

/* Returns the cause for which a controller has marked the instance unhealthy, or NULL. */
const char *member_unhealthy_cause(const json_t *instance);

Removal member_read_removal(const json_t *instance);

/* Returns whether the instance's user data has changed since its root disk first booted. */
gboolean member_has_new_user_data(const json_t *instance);
