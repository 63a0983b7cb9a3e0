#pragma once

/* Predicts what an edit does to an instance's VM and disks. */

#include "agent/runtime/dry_run_effects.h"

void forecast_instance(Forecast *forecast, const json_t *edited);

/* The effects of a new class spec on an instance outside a group, by its update policy. */
void forecast_update(Forecast *forecast, const json_t *instance, const json_t *spec);

/* The effects of single steps, for a group's plan. `blocker` may be NULL. */
void forecast_in_place(Forecast *forecast, const json_t *instance, const json_t *spec);
void forecast_recreation(Forecast *forecast, const json_t *instance, const GError *blocker);
void forecast_lost_disks(Forecast *forecast, const json_t *instance);
void forecast_user_data(Forecast *forecast, const json_t *instance);
