/* Syncs a DVPInstanceGroup in the cluster. It uses the agent's planner, but its writes share no
 * transaction. A step is written before the rollout state, and shows in its instance if that state
 * is then lost. */
#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/leader/leader.h"
#include "group/actions.h"
#include "group/report.h"
#include "group/template.h"
#include "model/membership.h"

enum {
    /* Keeps a sync from delaying the watches. The remaining writes follow in later syncs. */
    MAX_WRITES_PER_SYNC = 32,
    MAX_SLEEP_S = 60,
    MAX_STATUS_TRIES = 3,
};

typedef struct {
    Leader *leader;
    const char *key;
    Object *written;       /* The group as stored in the cluster. */
    InstanceGroup *edited; /* Has the new status. */
    GroupGoal goal;
    GError *class_blocker;
    GroupView view;
    int writes;
} GroupSync;

static void group_sync_clear(GroupSync *ctx)
{
    object_unref(ctx->written);
    object_unref(ctx->edited);
    goal_clear(&ctx->goal);
    g_clear_error(&ctx->class_blocker);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupSync, group_sync_clear)

static gboolean write_status(GroupSync *ctx, GError **error)
{
    g_autoptr(Object) wanted = object_copy(ctx->written);
    object_set_status(wanted, ctx->edited);
    Object *stored = object_ref(informer_update(ctx->leader->groups, ctx->written, wanted, error));
    if (!stored)
        return FALSE;
    object_unref(ctx->written);
    ctx->written = stored;
    return TRUE;
}

/* Reads the group again. Fails if it was recreated, or another leader has written its status. */
static gboolean reload_group(GroupSync *ctx)
{
    /* RBAC lets a host list groups, but not get one. */
    g_autofree char *collection =
        kind_path(&kinds[KIND_INSTANCE_GROUP], NULL, object_namespace(ctx->written), NULL);
    g_autoptr(json_t) list = remote_call(
        ctx->leader->cluster, "GET",
        g_strconcat(collection, "?fieldSelector=metadata.name%3D", object_name(ctx->written), NULL),
        NULL, NULL);
    g_autoptr(Object) current =
        cluster_object_from_json(ctx->written->kind, json_array_get(json_at(list, "items"), 0));
    if (!current || !text_equal(object_uid(current), object_uid(ctx->written)) ||
        !object_same_status(current, ctx->written))
        return FALSE;
    object_unref(ctx->written);
    ctx->written = g_steal_pointer(&current);
    return TRUE;
}

/* Retries on conflict: only the leader writes the status, so a spec edit must not discard it. */
static gboolean store_status(GroupSync *ctx, GError **error)
{
    for (int tries = 1;; tries++) {
        g_autoptr(GError) cause = NULL;
        if (write_status(ctx, &cause))
            return TRUE;
        if (!error_is(cause, ERROR_CONFLICT) || tries == MAX_STATUS_TRIES || !reload_group(ctx)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
    }
}

/* Only the scheduler knows the capacity. An instance that does not fit waits and reports why. */
static int count_capacity(int max, gpointer data G_GNUC_UNUSED)
{
    return max;
}

static gboolean check_step(const Member *member, GroupStep step, gpointer data, GError **error)
{
    const GroupSync *ctx = data;
    if (ctx->class_blocker)
        return fail(error, ERROR_NOT_FOUND, "%s", ctx->class_blocker->message);
    if (step != STEP_REPLACE ||
        leader_check_storage(ctx->leader, member->instance, ctx->goal.class_spec, error))
        return TRUE;
    /* Polls, because changes to Nodes and to other instances do not enqueue this group. */
    queue_add(ctx->leader->queue, leader_sync_group, ctx->key, ctx->leader->heartbeat_ms);
    return FALSE;
}

static void record_event(gboolean warning, const char *reason, const char *message, gpointer data)
{
    GroupSync *ctx = data;
    remote_record_event(ctx->leader->cluster, ctx->written, warning, reason, message);
}

/* Applies a decision. A step that fails is planned again, from the member's previous state. */
static void apply_decision(GroupSync *ctx, const Member *member, Decision *decision)
{
    Informer *instances = ctx->leader->instances;
    const char *token = member->instance->metadata.resource_version;
    g_autoptr(Instance) edited =
        actions_edit_member(&ctx->goal, &ctx->view, member, decision, token);
    if (!edited && !actions_should_delete_member(member, decision))
        return;
    g_autoptr(GError) error = NULL;
    if (ctx->writes++ < MAX_WRITES_PER_SYNC &&
        (edited ? informer_update(instances, member->instance, edited, &error) != NULL
                : informer_delete(instances, member->instance, &error))) {
        actions_report_events(&ctx->view, member, decision, record_event, ctx);
        return;
    }
    typed_set(decision->state, member->state);
    gboolean is_transient = !error || error_is(error, ERROR_CONFLICT);
    if (decision->step && !decision->wait)
        decision->wait = is_transient ? WAIT_QUEUED : WAIT_BLOCKER;
    if (!is_transient && !decision->blocker)
        decision->blocker = g_steal_pointer(&error);
    queue_add(ctx->leader->queue, leader_sync_group, ctx->key, ctx->leader->heartbeat_ms);
}

static gboolean is_name_free(const GroupSync *ctx, gint64 index)
{
    g_autofree char *name = template_instance_name(ctx->goal.group, index);
    g_autofree char *key = cluster_key_for(object_namespace(ctx->written), name);
    return !informer_get(ctx->leader->instances, key);
}

/* Returns the index of an orphan on some host, or -1. Reusing that index adopts the orphan. */
static gint64 find_orphaned_index(const GroupSync *ctx)
{
    g_autofree char *prefix = g_strconcat(ctx->key, "-", NULL);
    GHashTableIter orphans;
    g_hash_table_iter_init(&orphans, ctx->leader->orphans);
    gint64 index = -1;
    for (gpointer key; g_hash_table_iter_next(&orphans, &key, NULL);)
        if (g_str_has_prefix(key, prefix) &&
            g_ascii_string_to_signed((char *)key + strlen(prefix), 10, 0, G_MAXINT32, &index,
                                     NULL) &&
            is_name_free(ctx, index))
            return index;
    return -1;
}

static gboolean create_members(GroupSync *ctx, int count, GPtrArray *created, GError **error)
{
    InstanceGroupStatus *status = &ctx->edited->status;
    gint64 next = ctx->view.policy.mode == UPDATE_POLICY_RECREATE ? status->next_index : 0;
    for (int i = 0; i < MIN(count, MAX_WRITES_PER_SYNC); i++) {
        while (!is_name_free(ctx, next))
            next++;
        gint64 orphaned = find_orphaned_index(ctx), index = orphaned < 0 ? next : orphaned;
        g_autoptr(Instance) wanted = template_new_instance(ctx->goal.group, index);
        texts_add(&wanted->metadata.finalizers, HOST_KEY);
        /* Makes foreground deletion of the group wait for the VMs. */
        ((OwnerReference *)membership_owner(wanted))->block_owner_deletion = TRUE;
        const Object *instance = informer_create(ctx->leader->instances, wanted, error);
        if (!instance)
            return FALSE;
        g_ptr_array_add(created, object_ref(instance));
        status->next_index = MAX(status->next_index, index + 1);
        g_autofree char *message = g_strconcat(object_name(instance), " is created", NULL);
        record_event(FALSE, "Created", message, ctx);
    }
    return TRUE;
}

static gboolean plan_and_apply(GroupSync *ctx, GError **error)
{
    GroupView *view = &ctx->view;
    GroupReport report = { ctx->goal.group, view };
    if (ctx->class_blocker)
        report.class_blocker = (GroupBlocker){ REASON_CLASS_NOT_READY, ctx->class_blocker->message,
                                               "Create or edit the class, or name another." };
    if (object_is_paused(ctx->written))
        report.health_unknown =
            (GroupBlocker){ REASON_PAUSED, "it is paused, so nothing is changed",
                            "Remove the annotation " PAUSED_ANNOTATION "." };
    view->health_is_stale = report.health_unknown.state != REASON_UNSET;
    view->is_cordoned |= view->health_is_stale;

    g_auto(GroupPlan) plan = group_plan(view);
    for (guint i = 0; !view->health_is_stale && i < view->count; i++)
        apply_decision(ctx, &view->members[i], &g_array_index(plan.decisions, Decision, i));
    /* Stores the rollout state first; without it, the new instances would be taken for surplus. */
    typed_set(&ctx->edited->status.record, plan.state);
    if (plan.creations && plan.state->expansion && !store_status(ctx, error))
        return FALSE;

    g_autoptr(GPtrArray) created = object_array_new();
    g_autoptr(GError) create_error = NULL;
    if (!create_members(ctx, plan.creations, created, &create_error)) {
        report.creation_blocker =
            (GroupBlocker){ REASON_INSTANCE_REFUSED, create_error->message, "Edit the template." };
        queue_add(ctx->leader->queue, leader_sync_group, ctx->key, ctx->leader->heartbeat_ms);
    }
    report.plan = &plan;
    report.created = created;
    group_report(&report, ctx->edited);
    if (plan.requeue_s)
        queue_add(ctx->leader->queue, leader_sync_group, ctx->key,
                  MIN(plan.requeue_s - view->now_s, MAX_SLEEP_S) * 1000);
    return store_status(ctx, error);
}

gboolean leader_sync_group(gpointer owner, const char *key, GError **error)
{
    Leader *leader = owner;
    const Object *stored = informer_get(leader->groups, key);
    /* The Kubernetes garbage collector deletes the group's instances. */
    if (!stored || object_is_deleting(stored))
        return TRUE;
    g_auto(GroupSync) ctx = { leader, key, object_ref(stored),
                              as_instance_group(object_copy(stored)) };
    ctx.edited->status.observed_generation = stored->metadata.generation;

    g_autoptr(GError) invalid = NULL;
    g_autoptr(InstanceGroup) group = as_instance_group(cluster_object_normalize(stored, &invalid));
    if (!group) {
        status_report(ctx.edited, REASON_INVALID, "Edit the group.", "%s", invalid->message);
        condition_set_from_summary(ctx.edited, "Complete", FALSE);
        return store_status(&ctx, error);
    }
    object_set_status(group, stored);
    g_autoptr(InstanceClass) class = NULL;
    g_autoptr(VmClass) vm_class = NULL;
    leader_find_classes(leader, group_class_name(group), &class, &vm_class, &ctx.class_blocker);
    ctx.goal = goal_read(group, class);
    ctx.edited->status.class_generation = OR_EMPTY(class)->metadata.generation;

    g_autoptr(GPtrArray) instances = informer_by_index(leader->instances, object_uid(stored));
    g_autoptr(GArray) members = goal_read_members(&ctx.goal, instances);
    ctx.view = goal_view(&ctx.goal, members, ctx.class_blocker == NULL);
    ctx.view.count_capacity = count_capacity;
    ctx.view.check_step = check_step;
    ctx.view.data = &ctx;
    return plan_and_apply(&ctx, error);
}
