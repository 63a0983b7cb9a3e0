/* The functions that write each section of the metrics page. `usage` and `space` are results of the
 * collectors, and may be NULL. */
#pragma once

#include "agent/metrics/exposition.h"
#include "agent/runtime/agent_state.h"

/* `phases` has, for each kind, how many objects are in each phase. */
void metrics_write_agent(Exposition *out, const Agent *agent, json_t *const *phases);
void metrics_write_host(Exposition *out, const Agent *agent, GHashTable *space);
void metrics_write_machines(Exposition *out, const Agent *agent, GHashTable *usage);
void metrics_write_groups(Exposition *out, const Agent *agent);
void metrics_write_gpus(Exposition *out, const Agent *agent);

#define LABELS_OF(object) "namespace", object_namespace(object), "name", object_name(object)

/* Writes one sample for each of the NULL-terminated `phases`: 1 for the object's phase, else 0. */
void metrics_write_phase(Exposition *out, const json_t *object, const char *const *phases);
/* Writes a sample for the object's status.summary.state, if it has one. */
void metrics_write_state(Exposition *out, const json_t *object);
