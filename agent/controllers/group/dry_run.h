#pragma once

#include "agent/runtime/agent_state.h"

/* What an edit does to machines and disks, worked out before it is stored. Each effect has the
 * kind, namespace and name of the object, an action, a message, and the key of the instance or
 * group that the edit reaches it through. */
typedef struct {
    const Agent *agent;
    gboolean is_dry_run;
    /* A DVPInstanceClass that counts in the place of the stored one of its name, or NULL. */
    const json_t *assumed_class;
    json_t *effects;
    const json_t *owner; /* For dry_run.c alone. */
} Forecast;

void forecast_machine(Forecast *forecast, const json_t *edited);
void forecast_disk(Forecast *forecast, const json_t *edited);
void forecast_instance(Forecast *forecast, const json_t *edited);
void forecast_instance_class(Forecast *forecast, const json_t *edited);
void forecast_group(Forecast *forecast, const json_t *edited);
