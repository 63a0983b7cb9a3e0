/* Syncs a DVPInstanceGroup in the cluster. It uses the agent's planner and executor, but its writes
 * share no transaction. A step is written before the rollout state, and shows in its instance if
 * that state is then lost. */
#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "cluster/leader/leader.h"
#include "group/executor.h"
#include "group/template.h"
#include "model/membership.h"

enum {
    /* Keeps a sync from delaying the watches. The remaining writes follow in later syncs. */
    MAX_WRITES_PER_SYNC = 32,
    MAX_STATUS_TRIES = 3,
};

typedef struct {
    Leader *leader;
    const char *key;
    Object *written;       /* The group as stored in the cluster. */
    InstanceGroup *edited; /* Has the new status. */
    GroupGoal goal;
    GError *class_blocker;
    int writes;
    gint64 started_us;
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
static gboolean store_status(gpointer data, GError **error)
{
    GroupSync *ctx = data;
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

/* Slow writes must not keep the host's own instances and the watches waiting. */
static gboolean count_write(GroupSync *ctx, GError **error)
{
    gint64 elapsed_ms = (g_get_monotonic_time() - ctx->started_us) / G_TIME_SPAN_MILLISECOND;
    return !ctx->writes++ ||
           (ctx->writes <= MAX_WRITES_PER_SYNC && elapsed_ms < ctx->leader->heartbeat_ms) ||
           fail(error, ERROR_CONFLICT, "the write is left for a later sync");
}

static const Instance *create_member(gpointer data, Instance *instance, GError **error)
{
    GroupSync *ctx = data;
    if (!count_write(ctx, error))
        return NULL;
    texts_add(&instance->metadata.finalizers, HOST_KEY);
    /* Makes foreground deletion of the group wait for the VMs. */
    ((OwnerReference *)membership_owner(instance))->block_owner_deletion = TRUE;
    return as_instance(informer_create(ctx->leader->instances, instance, error));
}

static gboolean update_member(gpointer data, const Instance *before, Instance *after,
                              GError **error)
{
    GroupSync *ctx = data;
    return count_write(ctx, error) && informer_update(ctx->leader->instances, before, after, error);
}

static gboolean delete_member(gpointer data, const Instance *instance, GError **error)
{
    GroupSync *ctx = data;
    return count_write(ctx, error) && informer_delete(ctx->leader->instances, instance, error);
}

static gboolean is_index_free(gpointer data, gint64 index)
{
    const GroupSync *ctx = data;
    g_autofree char *name = template_instance_name(ctx->goal.group, index);
    g_autofree char *key = cluster_key_for(object_namespace(ctx->written), name);
    return !informer_get(ctx->leader->instances, key);
}

/* Returns the index of an orphan on some host, or -1. Reusing that index adopts the orphan. */
static gint64 find_orphaned_index(gpointer data)
{
    const GroupSync *ctx = data;
    g_autofree char *prefix = g_strconcat(ctx->key, "-", NULL);
    GHashTableIter orphans;
    g_hash_table_iter_init(&orphans, ctx->leader->orphans);
    gint64 index = -1;
    for (gpointer key; g_hash_table_iter_next(&orphans, &key, NULL);)
        if (g_str_has_prefix(key, prefix) &&
            g_ascii_string_to_signed((char *)key + strlen(prefix), 10, 0, G_MAXINT32, &index,
                                     NULL) &&
            is_index_free(data, index))
            return index;
    return -1;
}

static void record_event(gpointer data, gboolean warning, const char *reason, const char *message)
{
    const GroupSync *ctx = data;
    remote_record_event(ctx->leader->cluster, ctx->written, warning, reason, message);
}

static void requeue_after(gpointer data, gint64 delay_s)
{
    const GroupSync *ctx = data;
    queue_add(ctx->leader->queue, leader_sync_group, ctx->key, delay_s * 1000);
}

static const GroupOps ops = {
    .create_member = create_member,
    .update_member = update_member,
    .delete_member = delete_member,
    .store_status = store_status,
    .is_index_free = is_index_free,
    .find_orphaned_index = find_orphaned_index,
    .record_event = record_event,
    .requeue_after = requeue_after,
};

gboolean leader_sync_group(gpointer owner, const char *key, GError **error)
{
    Leader *leader = owner;
    const Object *stored = informer_get(leader->groups, key);
    /* The Kubernetes garbage collector deletes the group's instances. */
    if (!stored || object_is_deleting(stored))
        return TRUE;
    g_auto(GroupSync) ctx = { leader, key, object_ref(stored),
                              as_instance_group(object_copy(stored)),
                              .started_us = g_get_monotonic_time() };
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
    GroupView view = goal_view(&ctx.goal, members, ctx.class_blocker == NULL);
    view.count_capacity = count_capacity;
    view.check_step = check_step;
    view.data = &ctx;
    GroupExecutor executor = { &ops,
                               &ctx,
                               &ctx.goal,
                               &view,
                               ctx.edited,
                               ctx.class_blocker ? ctx.class_blocker->message : NULL,
                               .poll_s = leader->heartbeat_ms / 1000 };
    if (object_is_paused(stored))
        executor.health_unknown =
            (GroupBlocker){ REASON_PAUSED, "it is paused, so nothing is changed",
                            "Remove the annotation " PAUSED_ANNOTATION "." };
    return group_execute(&executor, error);
}
