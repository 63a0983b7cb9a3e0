#include "agent/controllers/group/state.h"

#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/vm/events.h"
#include "agent/host/capacity.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/placement.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/lock.h"
#include "base/error.h"
#include "group/actions.h"
#include "group/template.h"

static char *find_class_obstacle(const Agent *agent, const json_t *group, const json_t *class)
{
    g_autofree char *label = kind_label(&kinds[KIND_INSTANCE_CLASS], group_class_name(group));
    if (!class || object_is_deleting(class))
        return g_strconcat(label, class ? " is being deleted" : " does not exist", NULL);
    g_autofree char *obstacle = instance_class_obstacle(agent, class);
    return obstacle ? g_strconcat(label, ": ", obstacle, NULL) : NULL;
}

/* An instance's status follows its machine's by a pass. */
static void look_at_machine(GroupSurvey *survey, Member *member)
{
    const Agent *agent = survey->agent;
    json_t *instance = member->data;
    json_t *vm =
        store_find(agent->store, KIND_VM, object_namespace(instance), object_name(instance));
    g_autofree char *key = object_key(instance);
    member->is_migrating |= migration_holding(agent, key) != NULL;
    if (!vm || !object_is_owned_by(vm, instance))
        vm = NULL;
    member->has_run |= json_at(vm, "status.macAddress") != NULL;
    member->is_paused |= object_is_paused(vm);
    if (member->is_migrating || member->is_deleting)
        return;

    gboolean is_ready = condition_holds(json_at(vm, "status"), "Ready");
    if (member->health == HEALTH_READY
            ? !is_ready || object_is_deleting(vm)
            : vm && !json_same_at(vm, instance, "status.phase") && member->health != HEALTH_LACKING)
        member->health = HEALTH_CHANGING;
    survey->is_unseen |= json_at(vm, "status.run.confirmed") && machine_awaits_a_look(agent, vm);
}

static void read_members(GroupSurvey *survey)
{
    g_autofree char *key = object_key(survey->goal.group);
    g_autoptr(GPtrArray) keys = relations_sources(survey->agent->relations, key, LINK_OWNED_BY);
    g_autoptr(json_t) instances = json_array();
    for (guint i = 0; i < keys->len; i++)
        json_array_append(instances, store_get(survey->agent->store, keys->pdata[i]));
    survey->members = goal_read_members(&survey->goal, instances);
    for (guint i = 0; i < survey->members->len; i++)
        look_at_machine(survey, &g_array_index(survey->members, Member, i));
}

static int count_spare(int most, gpointer data)
{
    GroupSurvey *survey = data;
    g_clear_error(&survey->lack);
    int count = (int)capacity_count(survey->agent, survey->goal.class_spec, most, &survey->lack);
    /* A GPU that has just been given back is not free before the next survey. */
    gboolean may_grow = count < most && json_at(survey->goal.class_spec, "virtualMachine.gpus") &&
                        !gpu_pool_is_current(survey->agent->gpus) &&
                        !json_text_is(survey->goal.group, "status.summary.state", "NoRoomToExpand");
    return may_grow ? SPARE_UNKNOWN : count;
}

json_t *group_survey_updated_instance(const GroupSurvey *survey, const Member *member)
{
    json_t *instance = json_deep_copy(member->data);
    template_put_spec(survey->goal.group, member->index, instance);
    return instance;
}

static gboolean can_follow(const Member *member, GroupStep step, gpointer data, GError **error)
{
    const GroupSurvey *survey = data;
    if (survey->class_obstacle)
        return fail(error, ERROR_NOT_FOUND, "%s", survey->class_obstacle);
    g_autoptr(json_t) instance = group_survey_updated_instance(survey, member);
    g_autoptr(Problems) problems = problems_new();
    json_t *snapshot = json_at(member->data, "status.classSnapshot");
    if (!admit_check(survey->agent, member->data, instance, problems, error))
        return FALSE;
    if (step == STEP_REPLACE)
        return parts_can_be_made(survey->agent, instance, survey->goal.class_spec, error);
    return !snapshot ||
           parts_can_be_changed(survey->agent, instance, snapshot, survey->goal.class_spec, error);
}

GroupSurvey *group_survey_new(const Agent *agent, const json_t *group, const json_t *class)
{
    GroupSurvey *survey = g_new(GroupSurvey, 1);
    *survey = (GroupSurvey){
        .agent = agent,
        .goal = goal_read(group, class),
        .class_obstacle = find_class_obstacle(agent, group, class),
    };
    read_members(survey);

    survey->view = goal_view(&survey->goal, survey->members, survey->class_obstacle == NULL);
    survey->view.is_cordoned |=
        json_is_true(json_at(store_host(agent->store), "spec.unschedulable"));
    survey->view.count_spare = count_spare;
    survey->view.can_follow = can_follow;
    survey->view.data = survey;
    return survey;
}

/* A look at each member's files would cost too much, so only those that are about to go get one.
 * One that may not go is held, as a paused one is, and the plan is made again. */
GroupPlan group_survey_plan(GroupSurvey *survey)
{
    for (;;) {
        GroupPlan plan = group_plan(&survey->view);
        gboolean is_safe = TRUE;
        for (guint i = 0; i < survey->members->len; i++) {
            Member *member = &g_array_index(survey->members, Member, i);
            if (!orders_delete(member, &g_array_index(plan.verdicts, Verdict, i)) ||
                member->is_paused || instance_may_be_removed(survey->agent, member->data, NULL))
                continue;
            member->is_paused = TRUE;
            is_safe = FALSE;
        }
        if (is_safe)
            return plan;
        group_plan_clear(&plan);
    }
}

void group_survey_free(GroupSurvey *survey)
{
    goal_clear(&survey->goal);
    g_free(survey->class_obstacle);
    g_array_unref(survey->members);
    g_clear_error(&survey->lack);
    g_free(survey);
}
