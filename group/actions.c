#include "group/actions.h"

#include "api/object.h"
#include "base/clock.h"
#include "group/template.h"
#include "model/membership.h"

static gboolean is_out_of_reach(const Member *member)
{
    return member->is_deleting || member->is_migrating;
}

static GroupStep step_taken(const Member *member, const Decision *decision)
{
    return decision->wait || is_out_of_reach(member) ? STEP_NONE : decision->step;
}

gboolean actions_delete_member(const Member *member, const Decision *decision)
{
    GroupStep step = step_taken(member, decision);
    return step == STEP_REMOVE || step == STEP_REPLACE;
}

void actions_report_events(const GroupView *view, const Member *member, const Decision *decision,
                           StepListener hear, gpointer data)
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
    if (!step_taken(member, decision))
        return;
    const char *name = object_name(member->data);
    const char *reason = events[decision->step].reason, *clause = events[decision->step].clause;
    if (decision->is_repair && decision->step == STEP_REPLACE) {
        reason = "ReplacedForRepair";
        clause = "is deleted with its disks, as a restart has not made it ready";
    }
    g_autofree char *message = g_strconcat(name, " ", clause, NULL);
    if (reason)
        hear(decision->is_repair, reason, message, data);

    gint64 asked_s = member->state.drain_since_s, timeout_s = view->policy.drain_timeout_s;
    g_autofree char *undrained =
        g_strconcat("the node of ", name, " was not drained in time", NULL);
    if (reason && asked_s && timeout_s && !member->is_drained && asked_s + timeout_s <= view->now_s)
        hear(TRUE, "DrainTimedOut", undrained, data);
}

static void put_orders(const GroupGoal *goal, const Member *member, GroupStep step,
                       const char *token, json_t *instance)
{
    /* An order for an earlier spec would come to life if the class went back to that. */
    if (g_strcmp0(object_annotation(instance, UPDATE_ANNOTATION), goal->class_digest) != 0)
        object_annotate(instance, UPDATE_ANNOTATION, NULL);
    if (step == STEP_REFRESH || step == STEP_STOP || step == STEP_UPDATE) {
        object_annotate(instance, UPDATE_ANNOTATION, goal->class_digest);
        json_put_text(instance, "spec.instanceClassName", group_class_name(goal->group));
        g_autofree char *template = template_digest(goal->group);
        if (step == STEP_UPDATE ||
            g_strcmp0(object_annotation(instance, TEMPLATE_ANNOTATION), template) != 0)
            template_put_spec(goal->group, member->index, instance);
    }
    if (step == STEP_RESTART)
        object_annotate(instance, RESTART_ANNOTATION, token);
}

static void put_marks(const GroupView *view, const Member *member, const Decision *decision,
                      json_t *instance)
{
    gint64 asked_s = decision->state.drain_since_s;
    g_autofree char *deadline =
        asked_s ? clock_format(asked_s + view->policy.drain_timeout_s) : NULL;
    object_annotate(instance, DRAIN_ANNOTATION, deadline);
    if (asked_s != member->state.drain_since_s)
        object_annotate(instance, DRAINED_ANNOTATION, NULL);
    if (decision->spends_approval)
        object_annotate(instance, APPROVED_ANNOTATION, NULL);
}

json_t *actions_edit_member(const GroupGoal *goal, const GroupView *view, const Member *member,
                            const Decision *decision, const char *token)
{
    if (is_out_of_reach(member) || actions_delete_member(member, decision))
        return NULL;

    /* Most passes change nothing, so the status and the user data are not copied. */
    g_autoptr(json_t) instance = object_copy_with_metadata(member->data);
    json_put(instance, "spec", json_copy(json_at(instance, "spec")));

    /* A paused one too has to have its drain called off, or its node would stay cordoned. */
    put_marks(view, member, decision, instance);
    put_orders(goal, member, step_taken(member, decision), token, instance);
    if (!member->is_paused)
        template_put_metadata(goal->group, member->index, instance);
    gboolean is_same = json_same_at(instance, member->data, "spec") &&
                       json_same_at(instance, member->data, "metadata");
    return is_same ? NULL : g_steal_pointer(&instance);
}
