#include "agent/group_survey.h"

#include "agent/admission.h"
#include "agent/capacity.h"
#include "agent/expand.h"
#include "agent/gpu_pool.h"
#include "agent/instance_update.h"
#include "agent/machine_news.h"
#include "agent/migration/migration.h"
#include "agent/parts.h"
#include "agent/placement.h"
#include "api/membership.h"
#include "base/clock.h"
#include "base/error.h"
#include "group/member.h"
#include "group/records.h"
#include "group/template.h"

#define RUN_POLICY "virtualMachine.runPolicy"

const char *group_class_name(const json_t *group)
{
    return json_text_at(group, "spec.template.spec.instanceClassName");
}

static char *find_class_obstacle(const Agent *agent, const json_t *group, const json_t *class)
{
    g_autofree char *label = kind_label(&kinds[KIND_INSTANCE_CLASS], group_class_name(group));
    if (!class || object_is_deleting(class))
        return g_strconcat(label, class ? " is being deleted" : " does not exist", NULL);
    g_autofree char *obstacle = instance_class_obstacle(agent, class);
    return obstacle ? g_strconcat(label, ": ", obstacle, NULL) : NULL;
}

static void judge_lag(const GroupSurvey *survey, const char *template, Member *member)
{
    json_t *instance = member->data, *snapshot = json_at(instance, "status.classSnapshot");
    gboolean same_name =
        g_str_equal(instance_class_name(instance), group_class_name(survey->group));
    gboolean same_spec = !snapshot || json_same(snapshot, survey->class_spec);
    gboolean is_ordered =
        survey->class_digest &&
        g_strcmp0(object_annotation(instance, UPDATE_ANNOTATION), survey->class_digest) == 0;
    member->is_updating |= same_name && is_ordered && !same_spec;

    gboolean same_template =
        g_strcmp0(object_annotation(instance, TEMPLATE_ANNOTATION), template) == 0;
    if (same_template && same_name && (same_spec || is_ordered))
        member->lag = LAG_NONE;
    else if (!same_template ||
             !(same_spec || (survey->class_spec && expand_is_light(snapshot, survey->class_spec))))
        member->lag = LAG_HEAVY;
    else if (json_text_is(survey->class_spec, RUN_POLICY, "AlwaysOff") &&
             !json_text_is(snapshot, RUN_POLICY, "AlwaysOff"))
        member->lag = LAG_STOP;
    else
        member->lag = LAG_LIGHT;
}

/* An instance's status follows its machine's by a pass. */
static void look_at_machine(GroupSurvey *survey, const char *key, Member *member)
{
    const Agent *agent = survey->agent;
    json_t *instance = member->data;
    json_t *vm =
        store_find(agent->store, KIND_VM, object_namespace(instance), object_name(instance));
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

static int compare_indexes(gconstpointer a, gconstpointer b)
{
    gint64 first = ((const Member *)a)->index, second = ((const Member *)b)->index;
    return (first > second) - (first < second);
}

static void read_members(GroupSurvey *survey)
{
    g_autoptr(json_t) entries = json_object();
    size_t at;
    json_t *entry;
    json_array_foreach (json_at(survey->group, "status.instances"), at, entry)
        json_object_set(entries, json_text_at(entry, "uid"), entry);

    g_autofree char *key = object_key(survey->group), *template = template_digest(survey->group);
    g_autoptr(GPtrArray) keys = relations_sources(survey->agent->relations, key, LINK_OWNED_BY);
    for (guint i = 0; i < keys->len; i++) {
        json_t *instance = store_get(survey->agent->store, keys->pdata[i]);
        gint64 index = member_index(survey->group, instance);
        if (index < 0)
            continue;
        Member member =
            member_read(instance, index, json_object_get(entries, object_uid(instance)));
        judge_lag(survey, template, &member);
        look_at_machine(survey, keys->pdata[i], &member);
        g_array_append_val(survey->members, member);
    }
    g_array_sort(survey->members, compare_indexes);
}

static int count_spare(int most, gpointer data)
{
    GroupSurvey *survey = data;
    int count = (int)capacity_count(survey->agent, survey->class_spec, most, &survey->lack);
    /* A GPU that has just been given back is not free before the next survey. */
    gboolean may_grow = count < most && json_at(survey->class_spec, "virtualMachine.gpus") &&
                        !gpu_pool_is_current(survey->agent->gpus) &&
                        !json_text_is(survey->group, "status.summary.state", "NoRoomToExpand");
    return may_grow ? SPARE_UNKNOWN : count;
}

json_t *group_survey_updated_instance(const GroupSurvey *survey, const Member *member)
{
    json_t *instance = json_deep_copy(member->data);
    template_put_spec(survey->group, member->index, instance);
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
        return parts_can_be_made(survey->agent, instance, survey->class_spec, error);
    return !snapshot ||
           parts_can_be_changed(survey->agent, instance, snapshot, survey->class_spec, error);
}

GroupSurvey *group_survey_new(const Agent *agent, const json_t *group, const json_t *class)
{
    GroupSurvey *survey = g_new(GroupSurvey, 1);
    *survey = (GroupSurvey){
        .agent = agent,
        .group = group,
        .class_spec = class ? expand_class_spec(class) : NULL,
        .class_obstacle = find_class_obstacle(agent, group, class),
        .members = g_array_new(FALSE, FALSE, sizeof(Member)),
    };
    survey->class_digest = class ? json_digest(survey->class_spec) : NULL;
    read_members(survey);

    gint64 now_s = clock_now_s();
    survey->view = (GroupView){
        .policy = group_policy_read(group),
        .record = group_record_read(json_at(group, "status.record")),
        .members = (const Member *)(gpointer)survey->members->data,
        .count = survey->members->len,
        .now_s = now_s,
        .window = windows_at(json_at(group, "spec.disruptions.windows"), now_s),
        .is_cordoned = survey->class_obstacle ||
                       json_is_true(json_at(placement_host(agent->store), "spec.unschedulable")),
        .count_spare = count_spare,
        .can_follow = can_follow,
        .data = survey,
    };
    survey->view.policy.is_paused |= survey->class_obstacle != NULL;
    return survey;
}

void group_survey_free(GroupSurvey *survey)
{
    json_decref(survey->class_spec);
    g_free(survey->class_digest);
    g_free(survey->class_obstacle);
    g_array_unref(survey->members);
    g_free(survey->lack);
    g_free(survey);
}
