#pragma once

#include "agent/controllers/group/state.h"
#include "agent/runtime/reconcile.h"

/* To be called before an instance that has migrated is taken out of the store. */
void group_note_departure(Agent *agent, const json_t *instance);

/* steps.c. Both carry out a plan, in the transaction that stores its records. */

void group_steer_member(Pass *pass, const GroupSurvey *survey, const Member *member,
                        const Verdict *verdict);

/* Adds those that it has made to `created`. It may leave some for the next pass. */
gboolean group_create_members(Pass *pass, const GroupSurvey *survey, int count, json_t *created,
                              GError **error);

extern const Reconciler group_reconciler;
extern const Reconciler instance_class_reconciler;

/* dry_run.c */
void forecast_group(Forecast *forecast, const json_t *edited);
void forecast_instance_class(Forecast *forecast, const json_t *edited);
