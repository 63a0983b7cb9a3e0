/* Applies a group's plan to the store: creates, edits and deletes its instances. */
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
    /* Keeps a large group from delaying API requests. */
    MAX_CREATIONS_PER_RECONCILE = 32,
};

static void record_event(gboolean warning, const char *reason, const char *message, gpointer data)
{
    ReconcileContext *ctx = data;
    events_record(ctx->agent, ctx->object, warning, reason, message);
}

void group_apply_decision(ReconcileContext *ctx, const GroupState *state, const Member *member,
                          const Decision *decision)
{
    Store *store = ctx->agent->store;
    actions_report_events(&state->view, member, decision, record_event, ctx);
    if (actions_should_delete_member(member, decision))
        deletion_request(ctx->agent, member->data, FALSE);

    g_autofree char *token = g_strdup_printf("%" G_GINT64_FORMAT, store_revision(store));
    g_autoptr(json_t) instance =
        actions_edit_member(&state->goal, &state->view, member, decision, token);
    if (!instance)
        return;
    if (!json_same_at(instance, member->data, "spec"))
        json_put(instance, "metadata.generation",
                 json_integer(json_integer_at(instance, "metadata.generation") + 1));
    store_put(store, instance);
}

static gboolean is_name_free(const ReconcileContext *ctx, const GroupState *state, gint64 index)
{
    g_autofree char *name = template_instance_name(ctx->object, index);
    if (reconcile_find(ctx, KIND_INSTANCE, name))
        return FALSE;
    size_t i;
    json_t *each;
    json_array_foreach (json_at(ctx->status, "departedIndexes"), i, each)
        if (json_integer_value(each) == index)
            return FALSE;

    g_autoptr(json_t) instance = template_new_instance(ctx->object, index);
    g_autoptr(json_t) children = expand_instance(state->goal.class_spec, instance);
    json_array_foreach (children, i, each)
        if (reconcile_find(ctx, object_kind(each)->id, object_name(each)))
            return FALSE;
    return TRUE;
}

gboolean group_create_members(ReconcileContext *ctx, const GroupState *state, int count,
                              json_t *created, GError **error)
{
    /* An ephemeral node that reused a name would collide with the old Kubernetes Node object. */
    gint64 next_index = json_integer_at(ctx->status, "nextIndex");
    gint64 index = state->view.policy.mode == ROLLOUT_RECREATE ? next_index : 0;
    for (int i = 0; i < MIN(count, MAX_CREATIONS_PER_RECONCILE); i++, index++) {
        while (!is_name_free(ctx, state, index))
            index++;
        g_autoptr(json_t) instance = template_new_instance(ctx->object, index);
        g_autoptr(Problems) problems = problems_new();
        if (!admit_growth(ctx->agent, NULL, instance, error) ||
            !admit_create(ctx->agent, instance, problems, error))
            return FALSE;
        store_put(ctx->agent->store, instance);
        json_array_append(created, instance);
        json_put(ctx->status, "nextIndex", json_integer(MAX(next_index, index + 1)));
        g_autofree char *message = g_strconcat(object_name(instance), " is created", NULL);
        events_record(ctx->agent, ctx->object, FALSE, "Created", message);
    }
    return TRUE;
}

void group_record_migrated_member(Agent *agent, const json_t *instance)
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
