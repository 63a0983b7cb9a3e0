#pragma once

#include "agent/metrics/exposition.h"
#include "agent/runtime/agent_state.h"

/* The parts of the page of metrics. `usage` and `space` are a reading's figures, or NULL. */

/* `phases` has, for each kind, how many objects are in each phase. */
void metrics_write_agent(Exposition *out, const Agent *agent, json_t *const *phases);
void metrics_write_host(Exposition *out, const Agent *agent, GHashTable *space);
void metrics_write_machines(Exposition *out, const Agent *agent, GHashTable *usage);
void metrics_write_groups(Exposition *out, const Agent *agent);
void metrics_write_gpus(Exposition *out, const Agent *agent);

#define LABELS_OF(object) "namespace", object_namespace(object), "name", object_name(object)

/* Samples of one object: one for each of `phases`, up to a NULL, and one for its summary's state.
 */
void metrics_write_phase(Exposition *out, const json_t *object, const char *const *phases);
void metrics_write_state(Exposition *out, const json_t *object);
