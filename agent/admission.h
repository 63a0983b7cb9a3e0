#pragma once

#include "agent/agent.h"
#include "api/problems.h"

/* Both check an object and bring it, in place, to the form that is stored. They store nothing.
 * Warnings and the faults of single fields go to `problems`. */
gboolean admit_create(const Agent *agent, json_t *object, Problems *problems, GError **error);

/* Afterwards `object` equals `before` if the update changes nothing. */
gboolean admit_update(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                      GError **error);
