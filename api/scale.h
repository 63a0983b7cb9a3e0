#pragma once

#include "base/json.h"

/* A group as Kubernetes' autoscaling/v1 Scale, which `kubectl scale` reads and writes. */
json_t *scale_of(const json_t *group);

/* A copy of the group with the Scale's replicas and preconditions. */
json_t *scale_apply(const json_t *group, const json_t *scale, GError **error);
