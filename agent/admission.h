#pragma once

#include "agent/agent.h"
#include "api/problems.h"

/* Both check an object and bring it, in place, to the form that is stored. They store nothing.
 * Warnings and the faults of single fields go to `problems`. */
gboolean admit_create(const Agent *agent, json_t *object, Problems *problems, GError **error);

/* Afterwards `object` equals `before` if the update changes nothing. */
gboolean admit_update(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                      GError **error);

/* Their checks alone, which leave the name's being taken out of it. `before` may be NULL. */
gboolean admit_check(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                     GError **error);
