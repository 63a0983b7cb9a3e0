#pragma once

#include "group/plan.h"

/* The index in the name of an instance that this group owns, or -1 for any other object. */
gint64 member_index(const json_t *group, const json_t *instance);

/* All that the instance itself tells; the lag is left to the caller. `data` is the instance, and
 * `entry` its entry in the group's status, or NULL. */
Member member_read(json_t *instance, gint64 index, const json_t *entry);

/* The cause that a controller has given for its being unhealthy, or NULL. */
const char *member_unhealthy_cause(const json_t *instance);

Removal member_read_removal(const json_t *instance);

/* Whether its user data is newer than its root disk. */
gboolean member_lacks_user_data(const json_t *instance);
