#include "agent/forecast.h"

#include "agent/group_survey.h"
#include "agent/instance_update.h"
#include "agent/parts.h"
#include "api/class_spec.h"
#include "api/sizing.h"
#include "vm/settings.h"

static void add_effect(json_t *effects, const json_t *object, const char *action,
                       const char *message, const char *detail)
{
    json_array_append_new(effects, json_pack("{s:s, s:s, s:s, s:s+}", "namespace",
                                             object_namespace(object), "name", object_name(object),
                                             "action", action, "message", message, detail));
}

void forecast_machine(const Agent *agent, const json_t *edited, json_t *effects)
{
    json_t *run = json_at(edited, "status.run");
    if (!run || object_is_paused(edited))
        return;

    json_t *class = store_find(agent->store, KIND_VM_CLASS, NULL, sizing_class_name(edited));
    g_autoptr(json_t) wanted = settings_of(edited, class, 0);
    g_auto(SettingsChange) change =
        settings_compare(json_at(run, "settings"), wanted, headroom_read(json_at(run, "headroom")));
    g_autofree char *paths = settings_change_paths(&change);

    if (json_text_is(edited, "spec.runPolicy", "AlwaysOff"))
        add_effect(effects, edited, "Stop", "would stop", "");
    else if (*paths && json_text_is(edited, "spec.disruptions.restartApprovalMode", "Automatic"))
        add_effect(effects, edited, "Restart", "would restart, to change ", paths);
    else if (*paths)
        add_effect(effects, edited, "AwaitRestart", "would wait for a restart by hand, to change ",
                   paths);
}

static void forecast_in_place(const Agent *agent, const json_t *instance, const json_t *spec,
                              json_t *effects)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot"), *part;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) writes =
        snapshot ? parts_prepare(agent, instance, snapshot, spec, &error) : NULL;
    if (error)
        add_effect(effects, instance, "Refuse", "would not be updated: ", error->message);
    size_t i;
    json_array_foreach (writes, i, part)
        if (object_kind(part)->id == KIND_VM)
            forecast_machine(agent, part, effects);
}

static void forecast_update(const Agent *agent, const json_t *instance, const json_t *class,
                            json_t *effects)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    if (!class || !snapshot || object_is_paused(instance) || object_is_deleting(instance) ||
        json_text_is(instance, "spec.updatePolicy", "Manual"))
        return;

    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) spec = class_spec_of(class);
    if (!json_text_is(instance, "spec.updatePolicy", "Recreate") ||
        class_spec_is_light(snapshot, spec))
        forecast_in_place(agent, instance, spec, effects);
    else if (parts_can_be_made(agent, instance, spec, &error))
        add_effect(effects, instance, "Recreate", "would be made anew, and lose its disks", "");
    else
        add_effect(effects, instance, "Refuse", "would not be updated: ", error->message);
}

static void forecast_member(const GroupSurvey *survey, const Member *member, GroupStep step,
                            json_t *effects)
{
    g_autoptr(json_t) instance = group_survey_updated_instance(survey, member);
    size_t known = json_array_size(effects);
    if (step == STEP_REMOVE)
        add_effect(effects, instance, "Delete", "would be deleted, with its disks", "");
    else if (step == STEP_REPLACE)
        add_effect(effects, instance, "Recreate", "would be replaced, and lose its disks", "");
    else if (survey->goal.class_spec)
        forecast_in_place(survey->agent, instance, survey->goal.class_spec, effects);

    if (json_array_size(effects) == known && member->has_run && member->health != HEALTH_STOPPED &&
        !json_same_at(instance, member->data, "spec.cloudInit"))
        add_effect(effects, instance, "Restart", "would restart, to change ", "its user data");
}

/* A step that has to wait counts too, unless it would wait for ever. */
static void forecast_plan(const Agent *agent, const json_t *group, const json_t *class,
                          json_t *effects)
{
    g_autoptr(GroupSurvey) survey = group_survey_new(agent, group, class);
    g_auto(GroupPlan) plan = group_plan(&survey->view);
    for (guint i = 0; i < survey->view.count; i++) {
        const Verdict *verdict = &g_array_index(plan.verdicts, Verdict, i);
        const Member *member = &survey->view.members[i];
        if (verdict->obstacle && !verdict->is_repair)
            add_effect(effects, member->data, "Refuse",
                       "would not be updated: ", verdict->obstacle->message);
        else if (verdict->step && !verdict->is_repair && verdict->wait != WAIT_ROLL_MANUAL &&
                 verdict->wait != WAIT_PROTECTED && !member->is_migrating)
            forecast_member(survey, member, verdict->step, effects);
    }
}

void forecast_group(const Agent *agent, const json_t *edited, json_t *effects)
{
    forecast_plan(agent, edited,
                  store_find(agent->store, KIND_INSTANCE_CLASS, NULL, group_class_name(edited)),
                  effects);
}

void forecast_instance(const Agent *agent, const json_t *edited, json_t *effects)
{
    const char *name = instance_class_name(edited);
    forecast_update(agent, edited, store_find(agent->store, KIND_INSTANCE_CLASS, NULL, name),
                    effects);
}

void forecast_instance_class(const Agent *agent, const json_t *edited, json_t *effects)
{
    g_autofree char *key = object_key(edited);
    g_autoptr(GPtrArray) instances = list_holders(agent, key);
    for (guint i = 0; i < instances->len; i++)
        forecast_update(agent, instances->pdata[i], edited, effects);
    g_autoptr(GPtrArray) groups = store_list(agent->store, KIND_INSTANCE_GROUP, NULL);
    for (guint i = 0; i < groups->len; i++)
        if (g_str_equal(group_class_name(groups->pdata[i]), object_name(edited)))
            forecast_plan(agent, groups->pdata[i], edited, effects);
}
