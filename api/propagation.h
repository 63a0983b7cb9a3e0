/* Deletion propagation policies: what happens to an object's dependents when it is deleted. As in
 * Kubernetes, the policy is recorded in the owner's finalizers. */
#pragma once

#include "api/object.h"

#define ORPHAN_FINALIZER "orphan"
#define FOREGROUND_FINALIZER "foregroundDeletion"

typedef enum {
    PROPAGATION_BACKGROUND,
    PROPAGATION_FOREGROUND,
    PROPAGATION_ORPHAN,
    PROPAGATION_DEFAULT, /* The policy in the existing finalizers, or else Background. */
} Propagation;

/* The values of propagationPolicy, indexed by Propagation and NULL-terminated. */
extern const char *const propagation_names[];

gboolean propagation_is_finalizer(const char *finalizer);

/* Returns a copy of the object with a deletionTimestamp and the finalizer for this policy. */
Object *propagation_mark(AnyObject any, Propagation propagation);
