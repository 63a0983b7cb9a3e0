/* The three patch formats of the Kubernetes API. Each function returns a new value and does not
 * modify its arguments. */
#pragma once

#include "base/json.h"

#define MERGE_PATCH "application/merge-patch+json"
#define JSON_PATCH "application/json-patch+json"
#define STRATEGIC_PATCH "application/strategic-merge-patch+json"

/* Applies a JSON Merge Patch (RFC 7386). */
json_t *patch_merge(const json_t *target, json_t *patch);

/* Applies a strategic merge patch. For dvpnode's kinds it differs from a merge patch only in that
 * the entries of metadata.finalizers and metadata.ownerReferences are merged. */
json_t *patch_merge_strategically(const json_t *target, const json_t *patch);

/* Returns the merge patch that turns `before` into `after`. */
json_t *patch_between(json_t *before, json_t *after);

/* Applies a JSON Patch (RFC 6902). */
json_t *patch_apply_operations(const json_t *target, const json_t *operations, GError **error);
