#pragma once

#include "base/json.h"

/* What a deletion does to the objects that the deleted one owns. As in Kubernetes, the choice is
 * recorded in the owner's finalizers. */

#define ORPHAN_FINALIZER "orphan"
#define FOREGROUND_FINALIZER "foregroundDeletion"

typedef enum {
    PROPAGATION_BACKGROUND,
    PROPAGATION_FOREGROUND,
    PROPAGATION_ORPHAN,
    PROPAGATION_DEFAULT, /* What the finalizers say, or else the first. */
} Propagation;

/* The values of propagationPolicy, by Propagation. NULL-terminated. */
extern const char *const propagation_names[];

gboolean propagation_is_finalizer(const char *finalizer);

/* A copy of the object with a deletionTimestamp, and with the finalizer that the policy takes. */
json_t *propagation_mark(const json_t *object, Propagation propagation);
