/* The reconcilers of DVPInstanceGroup and DVPInstanceClass. The group's reconciler gathers the
 * state, and hands it to the executor in group/. */
#pragma once

#include "agent/controllers/group/state.h"
#include "agent/runtime/reconcile.h"

/* Keeps the instance's group, if any, from reusing its index. Call this before a migrated instance
 * is removed from the store. */
void group_record_migrated_member(Runtime *runtime, const Instance *instance);

/* steps.c. Plans and applies the steps, in the same transaction that stores the planner's state. */
void group_plan_and_apply(ReconcileContext *ctx, GroupState *state, GroupBlocker health_unknown);

extern const Reconciler group_reconciler;
extern const Reconciler instance_class_reconciler;

/* dry_run.c */
void group_dry_run_effects(DryRunEffects *effects, const InstanceGroup *edited);
void instance_class_dry_run_effects(DryRunEffects *effects, const InstanceClass *edited);
