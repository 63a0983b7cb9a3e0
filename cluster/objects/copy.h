/* Builds the local copies of cluster objects, which the node controller stores in its agent. Each
 * `source` must be normalized. */
#pragma once

#include "cluster/objects/names.h"

/* Returns the desired copy of `source`. `existing` is the current copy, or NULL. */
json_t *copy_build(const json_t *source, const json_t *existing);

/* Returns the first copy of a cluster instance, which is paused; see STAGED_ANNOTATION. */
json_t *copy_build_staged(const json_t *instance);
gboolean copy_is_staged(const json_t *copy);

/* Checks whether `own`, an object that belongs to the host, can be used in place of a copy. */
gboolean copy_is_satisfied_by(const json_t *source, const json_t *own);

/* Returns the objects that `object` refers to, as stubs with only a kind, namespace and name. A
 * DVPInstanceClass's namespaced references resolve in `namespace`, or are omitted if it is NULL. */
json_t *copy_list_references(const json_t *object, const char *namespace);
