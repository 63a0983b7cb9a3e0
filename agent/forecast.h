#pragma once

#include "agent/agent.h"

/* What an edit would do to machines, for a dry run. `edited` has passed admission, and has the
 * stored status. Each adds {namespace, name, action, message} to `effects` for every machine that
 * is disturbed, or is held back from the change. */
void forecast_machine(const Agent *agent, const json_t *edited, json_t *effects);
void forecast_instance(const Agent *agent, const json_t *edited, json_t *effects);
void forecast_instance_class(const Agent *agent, const json_t *edited, json_t *effects);
void forecast_group(const Agent *agent, const json_t *edited, json_t *effects);
