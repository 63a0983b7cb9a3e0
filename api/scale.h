#pragma once

#include "base/json.h"

/* A group as Kubernetes' autoscaling/v1 Scale, which `kubectl scale` reads and writes. */
json_t *scale_of(const json_t *group);

/* A copy of the group with the Scale's replicas and preconditions. */
json_t *scale_apply(const json_t *group, const json_t *scale, GError **error);

/* An edit that leaves out `replicas` keeps it: the default would delete instances. */
void scale_keep_replicas(const json_t *before, json_t *object);
