#include "group/executor.h"

#include "base/error.h"
#include "group/actions.h"
#include "group/template.h"

enum {
    /* Keeps a large group from holding up the main loop. */
    MAX_CREATIONS = 32,
    /* The plan uses wall-clock times, and that clock may jump. */
    MAX_SLEEP_S = 60,
};

/* A step that fails is planned again, from the member's previous state. */
static gboolean apply_decision(const GroupExecutor *executor, const Member *member,
                               Decision *decision)
{
    const GroupOps *ops = executor->ops;
    g_autoptr(Instance) edited =
        actions_edit_member(executor->goal, executor->view, member, decision);
    gboolean deletes = actions_should_delete_member(member, decision);
    /* Without a transaction, an earlier call has taken a step that now changes nothing. */
    if (!edited && !deletes && ops->store_status)
        return TRUE;
    g_autoptr(GError) error = NULL;
    if (edited ? ops->update_member(executor->data, member->instance, edited, &error)
               : !deletes || ops->delete_member(executor->data, member->instance, &error)) {
        actions_report_events(executor->view, member, decision, ops->record_event, executor->data);
        return TRUE;
    }
    typed_set(decision->state, member->state);
    gboolean is_transient = error_is(error, ERROR_CONFLICT);
    if (decision->step && !decision->wait)
        decision->wait = is_transient ? WAIT_QUEUED : WAIT_BLOCKER;
    if (!is_transient && !decision->blocker)
        decision->blocker = g_steal_pointer(&error);
    return FALSE;
}

static gboolean create_members(const GroupExecutor *executor, int count, GPtrArray *created,
                               GError **error)
{
    const GroupOps *ops = executor->ops;
    InstanceGroupStatus *status = &executor->edited->status;
    /* An ephemeral node that reused a name would collide with the old Kubernetes Node object. */
    gint64 next = executor->view->policy.mode == UPDATE_POLICY_RECREATE ? status->next_index : 0;
    for (int i = 0; i < MIN(count, MAX_CREATIONS); i++) {
        while (!ops->is_index_free(executor->data, next))
            next++;
        gint64 orphaned = ops->find_orphaned_index ? ops->find_orphaned_index(executor->data) : -1;
        gint64 index = orphaned < 0 ? next++ : orphaned;
        g_autoptr(Instance) wanted = template_new_instance(executor->goal->group, index);
        const Instance *instance = ops->create_member(executor->data, wanted, error);
        if (!instance)
            return FALSE;
        g_ptr_array_add(created, object_ref(instance));
        status->next_index = MAX(status->next_index, index + 1);
        g_autofree char *message = g_strconcat(object_name(instance), " is created", NULL);
        ops->record_event(executor->data, FALSE, "Created", message);
    }
    return TRUE;
}

static GroupReport begin_report(const GroupExecutor *executor)
{
    GroupReport report = { executor->goal->group, executor->view,
                           .health_unknown = executor->health_unknown };
    if (executor->class_blocker)
        report.class_blocker = (GroupBlocker){ REASON_CLASS_NOT_READY, executor->class_blocker,
                                               "Create or edit the class, or name another." };
    else if (executor->view->is_cordoned)
        report.creation_blocker =
            (GroupBlocker){ REASON_HOST_CORDONED, "the host is cordoned, so no instance is created",
                            "To allow new instances: dvpnode uncordon" };
    return report;
}

gboolean group_execute(const GroupExecutor *executor, GError **error)
{
    const GroupOps *ops = executor->ops;
    GroupView *view = executor->view;
    GroupReport report = begin_report(executor);
    gboolean may_act = !object_is_paused(executor->edited) && !object_is_deleting(executor->edited);
    view->health_is_stale = executor->health_unknown.state != REASON_UNSET;
    view->is_cordoned |= !may_act;

    g_auto(GroupPlan) plan =
        ops->plan ? ops->plan(executor->data, &report.shortage) : group_plan(view);
    /* A step has too many possible blockers to watch each of them. */
    gboolean should_poll = plan.lacks_capacity;
    for (guint i = 0; i < view->count; i++) {
        Decision *decision = &g_array_index(plan.decisions, Decision, i);
        if ((may_act && !apply_decision(executor, &view->members[i], decision)) ||
            decision->blocker)
            should_poll = TRUE;
    }
    /* Stores the rollout state first; without it, the new instances would be taken for surplus. */
    if (ops->store_status && plan.creations && plan.state->expansion) {
        typed_set(&executor->edited->status.record, plan.state);
        if (!ops->store_status(executor->data, error))
            return FALSE;
    }

    g_autoptr(GPtrArray) created = object_array_new();
    g_autoptr(GError) refusal = NULL;
    if (!create_members(executor, plan.creations, created, &refusal) &&
        !error_is(refusal, ERROR_CONFLICT))
        report.creation_blocker =
            (GroupBlocker){ REASON_INSTANCE_REFUSED, refusal->message, "Edit the template." };
    report.plan = &plan;
    report.created = created;
    group_report(&report, executor->edited);
    if (should_poll || refusal)
        ops->requeue_after(executor->data, executor->poll_s);
    if (plan.requeue_s)
        ops->requeue_after(executor->data, MIN(plan.requeue_s - view->now_s, MAX_SLEEP_S));
    return !ops->store_status || ops->store_status(executor->data, error);
}
