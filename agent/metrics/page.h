/* The functions that write each section of the metrics page. `usage` and `space` are results of the
 * collectors, and may be NULL. */
#pragma once

#include "agent/metrics/exposition.h"
#include "agent/runtime/runtime.h"

/* How many objects of each kind are in each phase. */
typedef struct {
    gint64 of[KIND_COUNT][PHASE_COUNT];
} PhaseCounts;

void metrics_write_agent(Exposition *out, const HostState *host, const PhaseCounts *phases);
void metrics_write_host(Exposition *out, const HostState *host, GHashTable *space);
void metrics_write_machines(Exposition *out, const Runtime *runtime, GHashTable *usage);
void metrics_write_groups(Exposition *out, const Runtime *runtime);
void metrics_write_gpus(Exposition *out, const HostState *host);

#define LABELS_OF(object) "namespace", object_namespace(object), "name", object_name(object)

/* Writes one sample for each of `phases`, up to PHASE_UNSET: 1 for the object's phase, else 0. */
void metrics_write_phase(Exposition *out, AnyObject any, const Phase *phases);
/* Writes a sample for the object's status.summary.state, if it has one. */
void metrics_write_state(Exposition *out, AnyObject any);
