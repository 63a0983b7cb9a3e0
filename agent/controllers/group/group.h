/* The reconcilers of DVPInstanceGroup and DVPInstanceClass. The group's reconciler gathers the
 * state, gets a plan from the planner in group/, applies it and writes the status. */
#pragma once

#include "agent/controllers/group/state.h"
#include "agent/runtime/reconcile.h"

/* Keeps the instance's group, if any, from reusing its index. Call this before a migrated instance
 * is removed from the store. */
void group_record_migrated_member(Runtime *runtime, const Instance *instance);

/* steps.c. Both apply a plan, in the same transaction that stores the planner's state. */

void group_apply_decision(ReconcileContext *ctx, const GroupState *state, const Member *member,
                          const Decision *decision);

/* Appends the new instances to `created`. May leave some of `count` for the next reconcile. */
gboolean group_create_members(ReconcileContext *ctx, const GroupState *state, int count,
                              GPtrArray *created, GError **error);

extern const Reconciler group_reconciler;
extern const Reconciler instance_class_reconciler;

/* dry_run.c */
void group_dry_run_effects(DryRunEffects *effects, const InstanceGroup *edited);
void instance_class_dry_run_effects(DryRunEffects *effects, const InstanceClass *edited);
