#pragma once

#include "agent/runtime/agent_state.h"

/* Creates and updates the objects that an instance is made of: all of them, or none.
 *
 * Of an object that exists, it changes only what differs between the two class specs, and the user
 * data; what people have edited since stays. `old_spec` may be `new_spec`. It takes over no object
 * of another owner, and removes or shrinks no disk. The disks' names are added to `disk_names`. */
gboolean children_apply(Agent *agent, const json_t *instance, const json_t *old_spec,
                        const json_t *new_spec, json_t *disk_names, GError **error);

/* The objects that children_apply would store. */
json_t *children_prepare(const Agent *agent, const json_t *instance, const json_t *old_spec,
                         const json_t *new_spec, GError **error);

/* Whether the instance could be made anew from the spec, and would start, as far as can be told
 * before its old parts are gone. */
gboolean children_can_be_created(const Agent *agent, const json_t *instance, const json_t *spec,
                                 GError **error);

/* The same for a change in place. */
gboolean children_can_be_updated(const Agent *agent, const json_t *instance, const json_t *old_spec,
                                 const json_t *new_spec, GError **error);

/* Follows the names that the parts need, so that the instance wakes when one comes free. */
void children_link(const json_t *instance, const json_t *class_spec, Links *links);
