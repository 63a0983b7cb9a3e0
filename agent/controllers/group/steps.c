/* What a group's plan does to its instances. */
#include "agent/controllers/group/group.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "group/actions.h"
#include "group/member.h"
#include "group/template.h"
#include "model/expand.h"
#include "model/membership.h"

enum {
    /* So that a large group keeps no request waiting. */
    MOST_CREATIONS_IN_A_PASS = 32,
};

static void record_event(gboolean warning, const char *reason, const char *message, gpointer data)
{
    Pass *pass = data;
    events_record(pass->agent, pass->object, warning, reason, message);
}

void group_steer_member(Pass *pass, const GroupSurvey *survey, const Member *member,
                        const Verdict *verdict)
{
    Store *store = pass->agent->store;
    orders_tell(&survey->view, member, verdict, record_event, pass);
    if (orders_delete(member, verdict))
        deletion_request(pass->agent, member->data, FALSE);

    g_autofree char *token = g_strdup_printf("%" G_GINT64_FORMAT, store_revision(store));
    g_autoptr(json_t) instance = orders_edit(&survey->goal, &survey->view, member, verdict, token);
    if (!instance)
        return;
    if (!json_same_at(instance, member->data, "spec"))
        json_put(instance, "metadata.generation",
                 json_integer(json_integer_at(instance, "metadata.generation") + 1));
    store_put(store, instance);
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
    g_autoptr(json_t) parts = expand_instance(survey->goal.class_spec, instance);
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
