/* Builds and updates a group's instances from its template. */
#pragma once

#include "base/json.h"

/* Returns a digest of the template spec's fields whose change needs a rollout, except the class. */
char *template_digest(const json_t *group);

char *template_instance_name(const json_t *group, gint64 index);
json_t *template_new_instance(const json_t *group, gint64 index);

/* Both modify `instance` in place. Labels and annotations from other sources are kept. */
void template_put_metadata(const json_t *group, gint64 index, json_t *instance);
void template_put_spec(const json_t *group, gint64 index, json_t *instance);
