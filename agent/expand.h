#pragma once

#include "api/object.h"

/* A copy of the class's spec, with its GPUs sorted: their order means nothing. */
json_t *expand_class_spec(const json_t *class);

/* `old_spec` with those changes of `new_spec` that leave the domain and the disks alone: labels
 * and policies. */
json_t *expand_light_update(const json_t *old_spec, const json_t *new_spec);

/* Whether the two differ in nothing else, but for spelling such as 1Gi and 1024Mi. */
gboolean expand_is_light(const json_t *old_spec, const json_t *new_spec);

/* The VirtualMachine that any instance of the class would have. */
json_t *expand_sample_machine(const json_t *class_spec);

/* The objects that an instance is made of: its disks in the guest's order, a Secret if it has user
 * data of its own, and last the VirtualMachine. Reads nothing but its arguments. */
json_t *expand_instance(const json_t *class_spec, const json_t *instance);

/* Why this version cannot make instances of a valid class, or NULL if it can. */
char *expand_obstacle(const json_t *class);

char *expand_secret_name(const json_t *instance);
