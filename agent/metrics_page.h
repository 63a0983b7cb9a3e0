#pragma once

#include "agent/agent.h"
#include "agent/exposition.h"

/* The parts of the page of metrics. `usage` and `space` are a reading's figures, or NULL. */

void metrics_write_agent(Exposition *out, const Agent *agent);
void metrics_write_host(Exposition *out, const Agent *agent, GHashTable *space);
void metrics_write_machines(Exposition *out, const Agent *agent, GHashTable *usage);
void metrics_write_gpus(Exposition *out, const Agent *agent);
