/* Predicts what an edit does to an instance's VM and disks. */
#pragma once

#include "agent/runtime/dry_run_effects.h"

void instance_dry_run_effects(DryRunEffects *effects, const Instance *edited);

/* Adds the effects of a new class spec on an instance outside a group, under its update policy. */
void instance_add_update_effects(DryRunEffects *effects, const Instance *instance,
                                 const InstanceClassSpec *spec);

/* These add the effects of single steps, for a group's plan. `blocker` may be NULL. */
void instance_add_in_place_effects(DryRunEffects *effects, const Instance *instance,
                                   const InstanceClassSpec *spec);
void instance_add_recreate_effects(DryRunEffects *effects, const Instance *instance,
                                   const GError *blocker);
void instance_add_disk_removal_effects(DryRunEffects *effects, const Instance *instance);
void instance_add_user_data_effects(DryRunEffects *effects, const Instance *instance);
