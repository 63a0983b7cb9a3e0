/* A DVPInstanceGroup in the cluster. The planner is the agent's, but nothing here shares a commit.
 * A step goes out before the records do, and shows in its instance if those are then lost. */
#include "api/status.h"
#include "base/error.h"
#include "cluster/leader/leader.h"
#include "group/actions.h"
#include "group/report.h"
#include "group/rollout_state.h"
#include "group/template.h"
#include "model/membership.h"

enum {
    /* So that the heartbeat is not kept waiting. The rest follow in the next passes. */
    MAX_WRITES_IN_A_PASS = 32,
    MAX_SLEEP_S = 60,
    MAX_STATUS_TRIES = 3,
};

typedef struct {
    Leader *leader;
    const char *key;
    json_t *written; /* The group as the cluster has it. */
    json_t *status;
    GroupGoal goal;
    GError *class_blocker;
    GroupView view;
    int writes;
} GroupPass;

static void pass_clear(GroupPass *pass)
{
    json_decref(pass->written);
    json_decref(pass->status);
    goal_clear(&pass->goal);
    g_clear_error(&pass->class_blocker);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupPass, pass_clear)

static gboolean write_status(GroupPass *pass, GError **error)
{
    g_autoptr(json_t) edited = json_copy(pass->written);
    json_put(edited, "status", json_deep_copy(pass->status));
    json_t *stored = informer_update(pass->leader->groups, pass->written, edited, error);
    if (!stored)
        return FALSE;
    json_incref(stored);
    json_decref(pass->written);
    pass->written = stored;
    return TRUE;
}

/* Takes the group as it is now, unless another leader has written its status. */
static gboolean catch_up(GroupPass *pass)
{
    /* A host may list groups, but not get one. */
    g_autofree char *all =
        kind_path(&kinds[KIND_INSTANCE_GROUP], NULL, object_namespace(pass->written), NULL);
    g_autoptr(json_t) list = remote_call(
        pass->leader->cluster, "GET",
        g_strconcat(all, "?fieldSelector=metadata.name%3D", object_name(pass->written), NULL), NULL,
        NULL);
    json_t *now = json_array_get(json_at(list, "items"), 0);
    if (!json_same_at(now, pass->written, "metadata.uid") ||
        !json_same_at(now, pass->written, "status"))
        return FALSE;
    json_decref(pass->written);
    pass->written = json_incref(now);
    return TRUE;
}

/* The status is the leader's alone, so an edit of the spec is no reason to lose it. */
static gboolean store_status(GroupPass *pass, GError **error)
{
    for (int tries = 1;; tries++) {
        g_autoptr(GError) cause = NULL;
        if (write_status(pass, &cause))
            return TRUE;
        if (!error_is(cause, ERROR_CONFLICT) || tries == MAX_STATUS_TRIES || !catch_up(pass)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
    }
}

/* Only the scheduler knows. An instance that finds no room waits, and says why. */
static int count_spare(int max, gpointer data G_GNUC_UNUSED)
{
    return max;
}

static gboolean can_follow(const Member *member, GroupStep step, gpointer data, GError **error)
{
    const GroupPass *pass = data;
    if (pass->class_blocker)
        return fail(error, ERROR_NOT_FOUND, "%s", pass->class_blocker->message);
    if (step != STEP_REPLACE ||
        leader_check_storage(pass->leader, member->data, pass->goal.class_spec, error))
        return TRUE;
    /* A change of another instance or of a Node does not queue this group. */
    sync_queue_add(pass->leader->work, leader_sync_group, pass->key, pass->leader->heartbeat_ms);
    return FALSE;
}

static void record_event(gboolean warning, const char *reason, const char *message, gpointer data)
{
    GroupPass *pass = data;
    remote_record_event(pass->leader->cluster, pass->written, warning, reason, message);
}

/* A step that could not be taken is planned again, from the instance's old record. */
static void steer(GroupPass *pass, const Member *member, Decision *decision)
{
    Informer *records = pass->leader->records;
    const char *token = json_text_at(member->data, "metadata.resourceVersion");
    g_autoptr(json_t) edited =
        actions_edit_member(&pass->goal, &pass->view, member, decision, token);
    if (!edited && !actions_delete_member(member, decision))
        return;
    g_autoptr(GError) error = NULL;
    if (pass->writes++ < MAX_WRITES_IN_A_PASS &&
        (edited ? informer_update(records, member->data, edited, &error) != NULL
                : informer_delete(records, member->data, &error))) {
        actions_report_events(&pass->view, member, decision, record_event, pass);
        return;
    }
    decision->state = member->state;
    gboolean passes = !error || error_is(error, ERROR_CONFLICT);
    if (decision->step && !decision->wait)
        decision->wait = passes ? WAIT_TURN : WAIT_BLOCKER;
    if (!passes && !decision->blocker)
        decision->blocker = g_steal_pointer(&error);
    sync_queue_add(pass->leader->work, leader_sync_group, pass->key, pass->leader->heartbeat_ms);
}

static gboolean is_name_free(const GroupPass *pass, gint64 index)
{
    g_autofree char *name = template_instance_name(pass->goal.group, index);
    g_autofree char *key = cluster_key_for(object_namespace(pass->written), name);
    return !informer_get(pass->leader->records, key);
}

/* An index that a host still has an instance of comes first, so that it is taken back. */
static gint64 find_orphaned_index(const GroupPass *pass)
{
    g_autofree char *prefix = g_strconcat(pass->key, "-", NULL);
    GHashTableIter orphans;
    g_hash_table_iter_init(&orphans, pass->leader->orphans);
    gint64 index = -1;
    for (gpointer key; g_hash_table_iter_next(&orphans, &key, NULL);)
        if (g_str_has_prefix(key, prefix) &&
            g_ascii_string_to_signed((char *)key + strlen(prefix), 10, 0, G_MAXINT32, &index,
                                     NULL) &&
            is_name_free(pass, index))
            return index;
    return -1;
}

static gboolean create_members(GroupPass *pass, int count, json_t *created, GError **error)
{
    gint64 next =
        pass->view.policy.mode == ROLLOUT_RECREATE ? json_integer_at(pass->status, "nextIndex") : 0;
    for (int made = 0; made < MIN(count, MAX_WRITES_IN_A_PASS); made++) {
        while (!is_name_free(pass, next))
            next++;
        gint64 orphaned = find_orphaned_index(pass), index = orphaned < 0 ? next : orphaned;
        g_autoptr(json_t) wanted = template_make_instance(pass->goal.group, index);
        json_put(wanted, "metadata.finalizers", json_pack("[s]", HOST_KEY));
        /* So that a deletion in the foreground waits for the machines. */
        json_put(membership_owner(wanted), "blockOwnerDeletion", json_true());
        json_t *instance = informer_create(pass->leader->records, wanted, error);
        if (!instance)
            return FALSE;
        json_array_append(created, instance);
        json_put(pass->status, "nextIndex",
                 json_integer(MAX(json_integer_at(pass->status, "nextIndex"), index + 1)));
        g_autofree char *message = g_strconcat(object_name(instance), " is made", NULL);
        record_event(FALSE, "Created", message, pass);
    }
    return TRUE;
}

static gboolean plan_and_act(GroupPass *pass, GError **error)
{
    GroupView *view = &pass->view;
    GroupReport report = { pass->goal.group, view };
    if (pass->class_blocker)
        report.unusable = (GroupBlocker){ "Waiting", "ClassNotReady", pass->class_blocker->message,
                                          "Create or edit the class, or name another." };
    if (object_is_paused(pass->written))
        report.health_unknown =
            (GroupBlocker){ "Paused", "Paused", "it is paused, so nothing is changed",
                            "Remove the annotation " PAUSED_ANNOTATION "." };
    view->health_is_stale = report.health_unknown.state != NULL;
    view->is_cordoned |= view->health_is_stale;

    g_auto(GroupPlan) plan = group_plan(view);
    for (guint i = 0; !view->health_is_stale && i < view->count; i++)
        steer(pass, &view->members[i], &g_array_index(plan.decisions, Decision, i));
    /* Without the roll's record, its new instances would pass for a surplus. */
    json_put(pass->status, "record", rollout_state_write(&plan.state));
    if (plan.creations && plan.state.expansion && !store_status(pass, error))
        return FALSE;

    g_autoptr(json_t) created = json_array();
    g_autoptr(GError) refusal = NULL;
    if (!create_members(pass, plan.creations, created, &refusal)) {
        report.not_created =
            (GroupBlocker){ "Waiting", "InstanceRefused", refusal->message, "Edit the template." };
        sync_queue_add(pass->leader->work, leader_sync_group, pass->key,
                       pass->leader->heartbeat_ms);
    }
    report.plan = &plan;
    report.created = created;
    group_report(&report, pass->status);
    if (plan.requeue_s)
        sync_queue_add(pass->leader->work, leader_sync_group, pass->key,
                       MIN(plan.requeue_s - view->now_s, MAX_SLEEP_S) * 1000);
    return store_status(pass, error);
}

gboolean leader_sync_group(gpointer owner, const char *key, GError **error)
{
    Leader *leader = owner;
    json_t *stored = informer_get(leader->groups, key);
    /* Kubernetes' garbage collector deletes its instances. */
    if (!stored || object_is_deleting(stored))
        return TRUE;
    json_t *status = json_at(stored, "status");
    g_auto(GroupPass) pass = { leader, key, json_deep_copy(stored),
                               status ? json_deep_copy(status) : json_object() };
    json_object_set(pass.status, "observedGeneration", json_at(stored, "metadata.generation"));

    g_autoptr(GError) fault = NULL;
    g_autoptr(json_t) group = cluster_object_normalize(stored, &fault), class = NULL,
                      vm_class = NULL;
    if (!group) {
        status_report(pass.status, "Halted", "Invalid", "Edit the group.", "%s", fault->message);
        condition_set_from_summary(pass.status, "Complete", FALSE);
        return store_status(&pass, error);
    }
    json_put(group, "status", json_incref(status));
    leader_find_classes(leader, group_class_name(group), &class, &vm_class, &pass.class_blocker);
    pass.goal = goal_read(group, class);
    json_put(pass.status, "classGeneration", json_incref(json_at(class, "metadata.generation")));

    g_autoptr(json_t) instances = informer_group(leader->records, object_uid(stored));
    g_autoptr(GArray) members = goal_read_members(&pass.goal, instances);
    pass.view = goal_view(&pass.goal, members, pass.class_blocker == NULL);
    pass.view.count_spare = count_spare;
    pass.view.can_follow = can_follow;
    pass.view.data = &pass;
    return plan_and_act(&pass, error);
}
