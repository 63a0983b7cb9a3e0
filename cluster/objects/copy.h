#pragma once

#include "cluster/objects/names.h"

/* The agent's copies of a cluster's objects. Each `source` is normalized. */

/* What the copy should be. `existing` is the copy so far, or NULL. */
json_t *copy_make(const json_t *source, const json_t *existing);

json_t *copy_make_staged(const json_t *record);
gboolean copy_is_staged(const json_t *instance);

/* Whether an object that is the host's own can stand for the source. */
gboolean copy_can_be(const json_t *source, const json_t *own);

/* What the object names, each as an object with nothing but a kind and a name. A class's disks
 * are looked for in `namespace`, and left out if that is NULL. */
json_t *copy_list_references(const json_t *object, const char *namespace);
