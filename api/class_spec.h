#pragma once

#include "api/object.h"

/* The spec of a DVPInstanceClass, as an instance keeps and compares it. */

/* A copy of the class's spec, with its GPUs sorted: their order means nothing. */
json_t *class_spec_of(const json_t *class);

/* `old_spec` with those changes of `new_spec` that leave the domain and the disks alone: labels
 * and policies. */
json_t *class_spec_light_update(const json_t *old_spec, const json_t *new_spec);

/* Whether the two differ in nothing else, but for spelling such as 1Gi and 1024Mi. */
gboolean class_spec_is_light(const json_t *old_spec, const json_t *new_spec);

/* Why this version cannot make instances of a valid class, or NULL if it can. */
char *class_spec_obstacle(const json_t *class);
