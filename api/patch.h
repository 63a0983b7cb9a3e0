#pragma once

#include "base/json.h"

#define MERGE_PATCH "application/merge-patch+json"
#define JSON_PATCH "application/json-patch+json"
#define STRATEGIC_PATCH "application/strategic-merge-patch+json"

/* All return new values and leave their arguments alone. */

/* JSON Merge Patch, RFC 7386. */
json_t *patch_merge(const json_t *target, json_t *patch);

/* Kubernetes' strategic merge patch. In these kinds it differs only for metadata.finalizers and
 * metadata.ownerReferences, whose entries are merged. */
json_t *patch_merge_strategically(const json_t *target, const json_t *patch);

/* The merge patch that turns one object into the other. */
json_t *patch_between(json_t *before, json_t *after);

/* JSON Patch, RFC 6902. */
json_t *patch_apply_operations(const json_t *target, const json_t *operations, GError **error);
