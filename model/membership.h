#pragma once

#include "base/json.h"

/* The marks on an instance of a group. docs/groups.md explains them. */

#define GROUP_LABEL "dvpnode.io/group"
#define INDEX_LABEL "dvpnode.io/index"

/* From people and controllers. */
#define REMOVAL_ANNOTATION "dvpnode.io/removal"
#define APPROVED_ANNOTATION "dvpnode.io/disruption-approved"
#define DRAINED_ANNOTATION "dvpnode.io/drained"
#define UNHEALTHY_ANNOTATION "dvpnode.io/unhealthy"

/* From the group. */
#define DRAIN_ANNOTATION "dvpnode.io/drain-requested"
/* The digest of a class's spec. While the class has that spec, the instance takes it in place. */
#define UPDATE_ANNOTATION "dvpnode.io/update-to"
/* The instance restarts once for each new value. */
#define RESTART_ANNOTATION "dvpnode.io/restart"
/* The digest of the template's spec that it has. */
#define TEMPLATE_ANNOTATION "dvpnode.io/template"
/* Which of its labels and annotations are the template's. */
#define TEMPLATE_KEYS_ANNOTATION "dvpnode.io/template-keys"

/* The instance's reference to the group that owns it, or NULL. */
json_t *membership_owner(const json_t *instance);

/* Whether the order to restart is one that `status` has not recorded. */
gboolean membership_restart_is_pending(const json_t *instance, const json_t *status);

/* Takes the owner and the group's marks off an instance. The index stays, for its user data. */
void membership_end(json_t *instance);

/* Fills in the placeholders for the VM of a group's instance. Other user data comes back as it is.
 */
GBytes *membership_fill_userdata(GBytes *userdata, const json_t *vm);
