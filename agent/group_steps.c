/* What a group's plan does to its instances. */
#include "agent/admission.h"
#include "agent/deletion.h"
#include "agent/events.h"
#include "agent/expand.h"
#include "agent/group.h"
#include "api/membership.h"
#include "base/clock.h"
#include "group/member.h"
#include "group/template.h"

enum {
    /* So that a large group keeps no request waiting. */
    MOST_CREATIONS_IN_A_PASS = 32,
};

static void record_step(Pass *pass, const GroupSurvey *survey, const Member *member,
                        const Verdict *verdict)
{
    static const struct {
        const char *reason, *clause;
    } events[] = {
        [STEP_STOP] = { "Stopped", "is stopped, as its class's run policy is AlwaysOff" },
        [STEP_UPDATE] = { "Updated", "is updated in place" },
        [STEP_RESTART] = { "RestartedForRepair", "is restarted, as it has stayed unready" },
        [STEP_REPLACE] = { "Replaced", "is deleted with its disks, as it is out of date" },
        [STEP_REMOVE] = { "ScaledDown", "is deleted with its disks, to scale down" },
    };
    const char *name = object_name(member->data);
    const char *reason = events[verdict->step].reason, *clause = events[verdict->step].clause;
    if (verdict->is_repair && verdict->step == STEP_REPLACE) {
        reason = "ReplacedForRepair";
        clause = "is deleted with its disks, as a restart has not made it ready";
    }
    g_autofree char *message = g_strconcat(name, " ", clause, NULL);
    if (reason)
        events_record(pass->agent, pass->object, verdict->is_repair, reason, message);

    gint64 asked_s = member->record.drain_since_s, timeout_s = survey->view.policy.drain_timeout_s;
    g_autofree char *undrained =
        g_strconcat("the node of ", name, " was not drained in time", NULL);
    if (reason && asked_s && timeout_s && !member->is_drained &&
        asked_s + timeout_s <= survey->view.now_s)
        events_record(pass->agent, pass->object, TRUE, "DrainTimedOut", undrained);
}

static void order_restart(const Pass *pass, json_t *instance)
{
    g_autofree char *token =
        g_strdup_printf("%" G_GINT64_FORMAT, store_revision(pass->agent->store));
    object_annotate(instance, RESTART_ANNOTATION, token);
}

static void put_orders(const Pass *pass, const GroupSurvey *survey, const Member *member,
                       GroupStep step, json_t *instance)
{
    /* An order for an earlier spec would come to life if the class went back to that. */
    if (g_strcmp0(object_annotation(instance, UPDATE_ANNOTATION), survey->class_digest) != 0)
        object_annotate(instance, UPDATE_ANNOTATION, NULL);
    if (step == STEP_REFRESH || step == STEP_STOP || step == STEP_UPDATE) {
        object_annotate(instance, UPDATE_ANNOTATION, survey->class_digest);
        json_put_text(instance, "spec.instanceClassName", group_class_name(survey->group));
    }
    if (step == STEP_UPDATE)
        template_put_spec(survey->group, member->index, instance);
    if (step == STEP_RESTART || !json_same_at(instance, member->data, "spec.cloudInit"))
        order_restart(pass, instance);
}

static void put_marks(const GroupSurvey *survey, const Member *member, const Verdict *verdict,
                      json_t *instance)
{
    gint64 asked_s = verdict->record.drain_since_s;
    g_autofree char *deadline =
        asked_s ? clock_format(asked_s + survey->view.policy.drain_timeout_s) : NULL;
    object_annotate(instance, DRAIN_ANNOTATION, deadline);
    if (asked_s != member->record.drain_since_s)
        object_annotate(instance, DRAINED_ANNOTATION, NULL);
    if (verdict->spends_approval)
        object_annotate(instance, APPROVED_ANNOTATION, NULL);
}

/* Most passes change nothing, so the status and the user data are not copied. */
static json_t *copy_for_edit(json_t *instance)
{
    json_t *copy = json_copy(instance);
    json_put(copy, "metadata", json_deep_copy(json_at(instance, "metadata")));
    json_put(copy, "spec", json_copy(json_at(instance, "spec")));
    return copy;
}

void group_steer_member(Pass *pass, const GroupSurvey *survey, const Member *member,
                        const Verdict *verdict)
{
    GroupStep step = verdict->wait ? STEP_NONE : verdict->step;
    if (member->is_deleting || member->is_migrating)
        return;
    if (step)
        record_step(pass, survey, member, verdict);
    if (step == STEP_REMOVE || step == STEP_REPLACE) {
        deletion_request(pass->agent, member->data, FALSE);
        return;
    }

    /* A paused one too has to have its drain called off, or its node would stay cordoned. */
    g_autoptr(json_t) instance = copy_for_edit(member->data);
    put_marks(survey, member, verdict, instance);
    put_orders(pass, survey, member, step, instance);
    if (!member->is_paused)
        template_put_metadata(survey->group, member->index, instance);
    gboolean same_spec = json_same_at(instance, member->data, "spec");
    if (!same_spec)
        json_put(instance, "metadata.generation",
                 json_integer(json_integer_at(instance, "metadata.generation") + 1));
    if (!same_spec || !json_same_at(instance, member->data, "metadata"))
        store_put(pass->agent->store, instance);
}

static gboolean is_name_free(const Pass *pass, const GroupSurvey *survey, gint64 index)
{
    g_autofree char *name = template_instance_name(pass->object, index);
    if (pass_find(pass, KIND_INSTANCE, name))
        return FALSE;
    size_t i;
    json_t *each;
    json_array_foreach (json_at(pass->status, "departedIndexes"), i, each)
        if (json_integer_value(each) == index)
            return FALSE;

    g_autoptr(json_t) instance = template_make_instance(pass->object, index);
    g_autoptr(json_t) parts = expand_instance(survey->class_spec, instance);
    json_array_foreach (parts, i, each)
        if (pass_find(pass, object_kind(each)->id, object_name(each)))
            return FALSE;
    return TRUE;
}

gboolean group_create_members(Pass *pass, const GroupSurvey *survey, int count, json_t *created,
                              GError **error)
{
    /* An ephemeral node under an old name would meet the Node object that its namesake left. */
    gint64 unused = json_integer_at(pass->status, "nextIndex");
    gint64 index = survey->view.policy.mode == ROLL_RECREATE ? unused : 0;
    for (int made = 0; made < MIN(count, MOST_CREATIONS_IN_A_PASS); made++, index++) {
        while (!is_name_free(pass, survey, index))
            index++;
        g_autoptr(json_t) instance = template_make_instance(pass->object, index);
        g_autoptr(Problems) problems = problems_new();
        if (!admit_growth(pass->agent, NULL, instance, error) ||
            !admit_create(pass->agent, instance, problems, error))
            return FALSE;
        store_put(pass->agent->store, instance);
        json_array_append(created, instance);
        json_put(pass->status, "nextIndex", json_integer(MAX(unused, index + 1)));
        g_autofree char *message = g_strconcat(object_name(instance), " is made", NULL);
        events_record(pass->agent, pass->object, FALSE, "Created", message);
    }
    return TRUE;
}

void group_note_departure(Agent *agent, const json_t *instance)
{
    const char *name = json_text_at(membership_owner(instance), "name");
    json_t *stored =
        name ? store_find(agent->store, KIND_INSTANCE_GROUP, object_namespace(instance), name)
             : NULL;
    gint64 index = stored ? member_index(stored, instance) : -1;
    if (index < 0)
        return;
    g_autoptr(json_t) group = json_deep_copy(stored);
    json_array_append_new(json_ensure_array(group, "status.departedIndexes"), json_integer(index));
    store_put(agent->store, group);
    g_autofree char *message =
        g_strconcat(object_name(instance), " has moved to another host, and left the group", NULL);
    events_record(agent, group, FALSE, "InstanceLeft", message);
}
