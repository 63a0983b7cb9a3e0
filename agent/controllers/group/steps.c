/* Applies a group's plan to the store: creates, edits and deletes its instances. */
#include "agent/controllers/group/group.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "group/executor.h"
#include "group/member.h"
#include "group/template.h"
#include "model/expand.h"
#include "model/membership.h"

enum {
    BLOCKER_POLL_S = 2,
};

typedef struct {
    ReconcileContext *ctx;
    GroupState *state;
} Steps;

static GroupPlan plan(gpointer data, const char **shortage)
{
    GroupState *state = ((Steps *)data)->state;
    GroupPlan result = group_state_plan(state);
    *shortage = state->shortage ? state->shortage->message : NULL;
    return result;
}

static const Instance *create_member(gpointer data, Instance *instance, GError **error)
{
    Runtime *runtime = ((Steps *)data)->ctx->runtime;
    g_autoptr(Problems) problems = problems_new();
    if (!admit_growth(runtime, NULL, instance, error) ||
        !admit_create(runtime, instance, problems, error))
        return NULL;
    store_put(runtime->store, instance);
    return instance;
}

static gboolean update_member(gpointer data, const Instance *before, Instance *after,
                              GError **error G_GNUC_UNUSED)
{
    if (!typed_equal(&after->spec, &before->spec))
        after->metadata.generation++;
    store_put(((Steps *)data)->ctx->runtime->store, after);
    return TRUE;
}

static gboolean delete_member(gpointer data, const Instance *instance, GError **error G_GNUC_UNUSED)
{
    deletion_request(((Steps *)data)->ctx->runtime, instance, FALSE);
    return TRUE;
}

static gboolean is_index_free(gpointer data, gint64 index)
{
    const ReconcileContext *ctx = ((Steps *)data)->ctx;
    const GroupState *state = ((Steps *)data)->state;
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

static void record_event(gpointer data, gboolean warning, const char *reason, const char *message)
{
    const ReconcileContext *ctx = ((Steps *)data)->ctx;
    events_record(ctx->runtime, ctx->stored, warning, reason, message);
}

static void requeue_after(gpointer data, gint64 delay_s)
{
    task_requeue_after(((Steps *)data)->ctx->task, delay_s);
}

void group_plan_and_apply(ReconcileContext *ctx, GroupState *state, GroupBlocker health_unknown)
{
    static const GroupOps ops = {
        .plan = plan,
        .create_member = create_member,
        .update_member = update_member,
        .delete_member = delete_member,
        .is_index_free = is_index_free,
        .record_event = record_event,
        .requeue_after = requeue_after,
    };
    group_execute(&(GroupExecutor){ &ops, &(Steps){ ctx, state }, &state->goal, &state->view,
                                    ctx->group, state->class_blocker, health_unknown,
                                    BLOCKER_POLL_S },
                  NULL);
    if (ctx->group->status.summary.state == REASON_HOST_REBOOTED)
        task_requeue_after(ctx->task, BLOCKER_POLL_S);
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
