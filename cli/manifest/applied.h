/* Merges an object from a manifest with its stored version, for `dvpnode apply`. */
#pragma once

#include "base/json.h"

/* Returns the object that results from applying `written` to `stored` (NULL for a new object).
 *
 * The manifest determines everything but the metadata and the status. Labels and annotations that
 * others set are kept. Those that an earlier apply set and the manifest no longer has are removed;
 * the annotation dvpnode.io/applied-keys tracks their keys. */
json_t *applied_object(const json_t *stored, const json_t *written);
