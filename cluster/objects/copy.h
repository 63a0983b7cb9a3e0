/* Builds the local copies of cluster objects, which the node controller stores in its agent. Each
 * `source` must be normalized. */
#pragma once

#include "cluster/objects/names.h"

/* Returns the desired copy of `source`. `existing` is the current copy, or NULL. */
Object *copy_build(const Object *source, const Object *existing);

/* Returns the first copy of a cluster instance, which is paused; see STAGED_ANNOTATION. */
Instance *copy_build_staged(const Instance *instance);
gboolean copy_is_staged(const Instance *copy);

/* Checks whether `own`, an object that belongs to the host, can be used in place of a copy. */
gboolean copy_is_satisfied_by(const Object *source, const Object *own);

/* Returns the objects that an object refers to, as stubs with only a kind, namespace and name. A
 * DVPInstanceClass's namespaced references resolve in `namespace`, or are omitted if it is NULL. */
GPtrArray *copy_list_references(AnyObject any, const char *namespace);
