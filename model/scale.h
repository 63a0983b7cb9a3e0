/* The scale subresource of a DVPInstanceGroup: the autoscaling/v1 Scale that `kubectl scale` reads
 * and writes. */
#pragma once

#include "api/object.h"

json_t *scale_of(const InstanceGroup *group);

/* Restores `replicas: 0`, which Go clients omit from a Scale that they PUT. Such a Scale is
 * recognized by its status or resourceVersion. `scale` may be NULL. */
void scale_restore_zero(json_t *scale);

/* Returns the JSON of the group with the Scale's replicas and preconditions. */
json_t *scale_apply(const InstanceGroup *group, const json_t *scale, GError **error);

/* Keeps the previous `replicas` if an edit omits it, as the default could delete instances. */
void scale_keep_replicas(const InstanceGroup *before, json_t *object);
