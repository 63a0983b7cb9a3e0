/* The labels and annotations that link an instance to its DVPInstanceGroup and carry the group's
 * requests. See docs/groups.md. */
#pragma once

#include "api/object.h"

#define GROUP_LABEL "dvpnode.io/group"
#define INDEX_LABEL "dvpnode.io/index"

/* Set by users and external controllers. */
#define REMOVAL_ANNOTATION "dvpnode.io/removal"
#define APPROVED_ANNOTATION "dvpnode.io/disruption-approved"
#define DRAINED_ANNOTATION "dvpnode.io/drained"
#define UNHEALTHY_ANNOTATION "dvpnode.io/unhealthy"

/* Set by the group. */
#define DRAIN_ANNOTATION "dvpnode.io/drain-requested"
/* The digest of a class's spec. The instance updates in place, provided that the class still has
 * that spec. */
#define UPDATE_ANNOTATION "dvpnode.io/update-to"
/* The instance restarts once for each new value. */
#define RESTART_ANNOTATION "dvpnode.io/restart"
/* The digest of the template spec that was applied to the instance. */
#define TEMPLATE_ANNOTATION "dvpnode.io/template"
/* The keys of the labels and annotations that came from the template. */
#define TEMPLATE_KEYS_ANNOTATION "dvpnode.io/template-keys"

/* Returns the instance's owner reference to its group, or NULL. */
const OwnerReference *membership_owner(AnyObject instance);

/* Checks for a restart request that the status has not yet recorded. */
gboolean membership_restart_is_pending(const Instance *instance);

/* Removes the group's owner reference, label and annotations from an instance. The index label is
 * kept, because the user data depends on it. */
void membership_end(MutableObject instance);

/* Returns `userdata` with its placeholders filled in, if it is text and the VM has an index label.
 * Otherwise returns a new reference to it, or NULL for NULL. */
GBytes *membership_fill_userdata(GBytes *userdata, const Vm *vm);
