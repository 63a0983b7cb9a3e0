#pragma once

#include "agent/controllers/group/state.h"
#include "agent/runtime/reconcile.h"

/* To be called before an instance that has migrated is taken out of the store. */
void group_record_migrated_member(Agent *agent, const json_t *instance);

/* steps.c. Both carry out a plan, in the transaction that stores its records. */

void group_apply_decision(ReconcileContext *ctx, const GroupState *state, const Member *member,
                          const Decision *decision);

/* Adds those that it has made to `created`. It may leave some for the next pass. */
gboolean group_create_members(ReconcileContext *ctx, const GroupState *state, int count,
                              json_t *created, GError **error);

extern const Reconciler group_reconciler;
extern const Reconciler instance_class_reconciler;

/* dry_run.c */
void group_dry_run_effects(DryRunEffects *effects, const json_t *edited);
void instance_class_dry_run_effects(DryRunEffects *effects, const json_t *edited);
