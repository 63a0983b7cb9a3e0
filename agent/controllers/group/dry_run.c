/* Predicts what an edit of a group or of an instance class does to the instances. */
#include "agent/controllers/instance/dry_run.h"
#include "agent/controllers/group/group.h"
#include "base/error.h"
#include "model/class_spec.h"

static void add_member_effects(DryRunEffects *effects, const GroupState *state,
                               const Member *member, const Decision *decision)
{
    g_autoptr(Instance) instance = group_state_updated_instance(state, member);
    if (decision->step == STEP_REMOVE) {
        effects_add(effects, instance, "Delete", "be deleted, with its disks");
        instance_add_disk_removal_effects(effects, instance);
    } else if (decision->step == STEP_REPLACE) {
        instance_add_recreate_effects(effects, instance, decision->blocker);
    } else if (decision->blocker && !error_is(decision->blocker, ERROR_NOT_FOUND)) {
        effects_add(effects, instance, "Refuse", "not be updated: %s", decision->blocker->message);
    } else {
        if (decision->blocker)
            effects_add(effects, instance, "Wait", "wait for its update: %s",
                        decision->blocker->message);
        if (state->goal.class_spec)
            instance_add_in_place_effects(effects, instance, state->goal.class_spec);
        instance_add_user_data_effects(effects, instance);
    }
}

/* Includes steps that have to wait, unless they would wait forever. */
static void add_plan_effects(DryRunEffects *effects, const InstanceGroup *group,
                             const InstanceClass *class)
{
    effects->owner = as_object(group);
    g_autoptr(GroupState) state = group_state_new(effects->host, group, class);
    g_auto(GroupPlan) plan = group_state_plan(state);
    for (guint i = 0; i < state->view.count; i++) {
        const Decision *decision = &g_array_index(plan.decisions, Decision, i);
        const Member *member = &state->view.members[i];
        if (decision->step && !decision->is_repair && decision->wait != WAIT_ROLLOUT_MANUAL &&
            decision->wait != WAIT_PROTECTED && !member->is_migrating)
            add_member_effects(effects, state, member, decision);
    }
}

void group_dry_run_effects(DryRunEffects *effects, const InstanceGroup *edited)
{
    add_plan_effects(effects, edited, effects_find_class(effects, group_class_name(edited)));
}

void instance_class_dry_run_effects(DryRunEffects *effects, const InstanceClass *edited)
{
    const Runtime *runtime = effects->runtime;
    g_autofree char *key = object_key(edited);
    const InstanceClass *stored = as_instance_class(store_get(runtime->store, key));
    if (stored && typed_equal(&stored->spec, &edited->spec))
        return;
    g_autoptr(InstanceClassSpec) spec = class_spec_of(edited);
    g_autoptr(GPtrArray) instances = list_holders(runtime, key);
    for (guint i = 0; i < instances->len; i++)
        if (object_kind((const Object *)instances->pdata[i])->id == KIND_INSTANCE)
            instance_add_update_effects(effects, instances->pdata[i], spec);
    g_autoptr(GPtrArray) groups = store_list(runtime->store, KIND_INSTANCE_GROUP, NULL);
    for (guint i = 0; i < groups->len; i++)
        if (g_str_equal(group_class_name(groups->pdata[i]), object_name(edited)))
            add_plan_effects(effects, groups->pdata[i], edited);
}
