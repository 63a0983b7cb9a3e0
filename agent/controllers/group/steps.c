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
    events_record(ctx->runtime, ctx->stored, warning, reason, message);
}

void group_apply_decision(ReconcileContext *ctx, const GroupState *state, const Member *member,
                          const Decision *decision)
{
    Store *store = ctx->runtime->store;
    actions_report_events(&state->view, member, decision, record_event, ctx);
    if (actions_should_delete_member(member, decision))
        deletion_request(ctx->runtime, member->instance, FALSE);

    g_autofree char *token = g_strdup_printf("%" G_GINT64_FORMAT, store_revision(store));
    g_autoptr(Instance) instance =
        actions_edit_member(&state->goal, &state->view, member, decision, token);
    if (!instance)
        return;
    if (!typed_equal(&instance->spec, &member->instance->spec))
        instance->metadata.generation++;
    store_put(store, instance);
}

static gboolean is_name_free(const ReconcileContext *ctx, const GroupState *state, gint64 index)
{
    g_autofree char *name = template_instance_name(ctx->group, index);
    if (reconcile_find(ctx, KIND_INSTANCE, name))
        return FALSE;
    list_foreach (departed, &ctx->group->status.departed_indexes)
        if (*departed == index)
            return FALSE;

    g_autoptr(Instance) instance = template_new_instance(ctx->group, index);
    g_autoptr(GPtrArray) children = expand_instance(state->goal.class_spec, instance);
    for (guint i = 0; i < children->len; i++) {
        const Object *child = children->pdata[i];
        if (reconcile_find(ctx, child->kind->id, object_name(child)))
            return FALSE;
    }
    return TRUE;
}

gboolean group_create_members(ReconcileContext *ctx, const GroupState *state, int count,
                              GPtrArray *created, GError **error)
{
    /* An ephemeral node that reused a name would collide with the old Kubernetes Node object. */
    gint64 next_index = ctx->group->status.next_index;
    gint64 index = state->view.policy.mode == UPDATE_POLICY_RECREATE ? next_index : 0;
    for (int i = 0; i < MIN(count, MAX_CREATIONS_PER_RECONCILE); i++, index++) {
        while (!is_name_free(ctx, state, index))
            index++;
        g_autoptr(Instance) instance = template_new_instance(ctx->group, index);
        g_autoptr(Problems) problems = problems_new();
        if (!admit_growth(ctx->runtime, NULL, instance, error) ||
            !admit_create(ctx->runtime, instance, problems, error))
            return FALSE;
        store_put(ctx->runtime->store, instance);
        g_ptr_array_add(created, object_ref(instance));
        ctx->group->status.next_index = MAX(next_index, index + 1);
        g_autofree char *message = g_strconcat(object_name(instance), " is created", NULL);
        events_record(ctx->runtime, ctx->stored, FALSE, "Created", message);
    }
    return TRUE;
}

void group_record_migrated_member(Runtime *runtime, const Instance *instance)
{
    const OwnerReference *owner = membership_owner(instance);
    const InstanceGroup *stored =
        owner ? as_instance_group(store_find(runtime->store, KIND_INSTANCE_GROUP,
                                             object_namespace(instance), owner->name))
              : NULL;
    gint64 index = stored ? member_index(stored, instance) : -1;
    if (index < 0)
        return;
    g_autoptr(InstanceGroup) group = as_instance_group(object_copy(stored));
    list_append(&group->status.departed_indexes, &index);
    store_put(runtime->store, group);
    g_autofree char *message =
        g_strconcat(object_name(instance), " has moved to another host, and left the group", NULL);
    events_record(runtime, group, FALSE, "InstanceLeft", message);
}
