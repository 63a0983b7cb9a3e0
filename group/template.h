#pragma once

#include "base/json.h"

/* From a group's template to its instances. */

/* Of what in the template's spec takes a roll, apart from the class. */
char *template_digest(const json_t *group);

char *template_instance_name(const json_t *group, gint64 index);
json_t *template_make_instance(const json_t *group, gint64 index);

/* These change an instance in place. The first leaves the labels and annotations of others. */
void template_put_metadata(const json_t *group, gint64 index, json_t *instance);
void template_put_spec(const json_t *group, gint64 index, json_t *instance);
