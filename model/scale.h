#pragma once

#include "base/json.h"

/* A group as Kubernetes' autoscaling/v1 Scale, which `kubectl scale` reads and writes. */
json_t *scale_of(const json_t *group);

/* Go's clients leave a 0 out of a Scale that they PUT. This puts it back if the Scale is a whole
 * one, as theirs always is: with a status or a resourceVersion. `scale` may be NULL. */
void scale_restore_zero(json_t *scale);

/* A copy of the group with the Scale's replicas and preconditions. */
json_t *scale_apply(const json_t *group, const json_t *scale, GError **error);

/* An edit that leaves out `replicas` keeps it: the default would delete instances. */
void scale_keep_replicas(const json_t *before, json_t *object);
