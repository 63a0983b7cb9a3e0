/* Predicts what an edit of a group or of an instance class does to the instances. */
#include "agent/controllers/instance/dry_run.h"
#include "agent/controllers/group/group.h"
#include "base/error.h"
#include "model/class_spec.h"

static void forecast_member(Forecast *forecast, const GroupSurvey *survey, const Member *member,
                            const Verdict *verdict)
{
    g_autoptr(json_t) instance = group_survey_updated_instance(survey, member);
    if (verdict->step == STEP_REMOVE) {
        forecast_add(forecast, instance, "Delete", "be deleted, with its disks");
        forecast_lost_disks(forecast, instance);
    } else if (verdict->step == STEP_REPLACE) {
        forecast_recreation(forecast, instance, verdict->obstacle);
    } else if (verdict->obstacle && !error_is(verdict->obstacle, ERROR_NOT_FOUND)) {
        forecast_add(forecast, instance, "Refuse", "not be updated: %s",
                     verdict->obstacle->message);
    } else {
        if (verdict->obstacle)
            forecast_add(forecast, instance, "Wait", "wait for its update: %s",
                         verdict->obstacle->message);
        if (survey->goal.class_spec)
            forecast_in_place(forecast, instance, survey->goal.class_spec);
        forecast_user_data(forecast, instance);
    }
}

/* A step that has to wait counts too, unless it would wait for ever. */
static void forecast_plan(Forecast *forecast, const json_t *group, const json_t *class)
{
    forecast->owner = group;
    g_autoptr(GroupSurvey) survey = group_survey_new(forecast->agent, group, class);
    g_auto(GroupPlan) plan = group_survey_plan(survey);
    for (guint i = 0; i < survey->view.count; i++) {
        const Verdict *verdict = &g_array_index(plan.verdicts, Verdict, i);
        const Member *member = &survey->view.members[i];
        if (verdict->step && !verdict->is_repair && verdict->wait != WAIT_ROLL_MANUAL &&
            verdict->wait != WAIT_PROTECTED && !member->is_migrating)
            forecast_member(forecast, survey, member, verdict);
    }
}

void forecast_group(Forecast *forecast, const json_t *edited)
{
    forecast_plan(forecast, edited, forecast_find_class(forecast, group_class_name(edited)));
}

void forecast_instance_class(Forecast *forecast, const json_t *edited)
{
    const Agent *agent = forecast->agent;
    g_autofree char *key = object_key(edited);
    if (json_same_at(store_get(agent->store, key), edited, "spec"))
        return;
    g_autoptr(json_t) spec = class_spec_of(edited);
    g_autoptr(GPtrArray) instances = list_holders(agent, key);
    for (guint i = 0; i < instances->len; i++)
        forecast_update(forecast, instances->pdata[i], spec);
    g_autoptr(GPtrArray) groups = store_list(agent->store, KIND_INSTANCE_GROUP, NULL);
    for (guint i = 0; i < groups->len; i++)
        if (g_str_equal(group_class_name(groups->pdata[i]), object_name(edited)))
            forecast_plan(forecast, groups->pdata[i], edited);
}
