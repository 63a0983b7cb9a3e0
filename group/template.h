/* Builds and updates a group's instances from its template. */
#pragma once

#include "api/object.h"

/* Returns a digest of the template spec's fields whose change needs a rollout, except the class. */
char *template_digest(const InstanceGroup *group);

char *template_instance_name(const InstanceGroup *group, gint64 index);
Instance *template_new_instance(const InstanceGroup *group, gint64 index);

/* Both modify `instance` in place. Labels and annotations from other sources are kept. */
void template_put_metadata(const InstanceGroup *group, gint64 index, Instance *instance);
void template_put_spec(const InstanceGroup *group, gint64 index, Instance *instance);
