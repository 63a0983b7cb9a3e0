#include "group/actions.h"

#include "base/clock.h"
#include "group/template.h"
#include "model/membership.h"

static gboolean is_leaving(const Member *member)
{
    return member->is_deleting || member->is_migrating;
}

static GroupStep step_taken(const Member *member, const Decision *decision)
{
    return decision->wait || is_leaving(member) ? STEP_NONE : decision->step;
}

gboolean actions_should_delete_member(const Member *member, const Decision *decision)
{
    GroupStep step = step_taken(member, decision);
    return step == STEP_REMOVE || step == STEP_REPLACE;
}

void actions_report_events(const GroupView *view, const Member *member, const Decision *decision,
                           StepListener listener, gpointer data)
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
    const char *name = object_name(member->instance);
    const char *reason = events[decision->step].reason, *clause = events[decision->step].clause;
    if (decision->is_repair && decision->step == STEP_REPLACE) {
        reason = "ReplacedForRepair";
        clause = "is deleted with its disks, as a restart has not made it ready";
    }
    g_autofree char *message = g_strconcat(name, " ", clause, NULL);
    if (reason)
        listener(data, decision->is_repair, reason, message);

    gint64 requested_s = member->state->drain_requested_at,
           timeout_s = view->policy.drain_timeout_s;
    g_autofree char *undrained =
        g_strconcat("the node of ", name, " was not drained in time", NULL);
    if (reason && requested_s && timeout_s && !member->is_drained &&
        requested_s + timeout_s <= view->now_s)
        listener(data, TRUE, "DrainTimedOut", undrained);
}

static void put_requests(const GroupGoal *goal, const Member *member, GroupStep step,
                         Instance *instance)
{
    /* A request for an earlier spec would become valid again if the class were reverted. */
    if (g_strcmp0(object_annotation(instance, UPDATE_ANNOTATION), goal->class_digest) != 0)
        object_annotate(instance, UPDATE_ANNOTATION, NULL);
    if (step == STEP_UPDATE_POLICY || step == STEP_STOP || step == STEP_UPDATE) {
        object_annotate(instance, UPDATE_ANNOTATION, goal->class_digest);
        text_set(&instance->spec.instance_class_name, group_class_name(goal->group));
        g_autofree char *template = template_digest(goal->group);
        if (step == STEP_UPDATE ||
            g_strcmp0(object_annotation(instance, TEMPLATE_ANNOTATION), template) != 0)
            template_put_spec(goal->group, member->index, instance);
    }
    /* A token must differ from the previous one, and storing that one changed the version. */
    if (step == STEP_RESTART)
        object_annotate(instance, RESTART_ANNOTATION, instance->metadata.resource_version);
}

static void put_disruption_annotations(const GroupView *view, const Member *member,
                                       const Decision *decision, Instance *instance)
{
    gint64 requested_s = decision->state->drain_requested_at;
    g_autofree char *deadline =
        requested_s ? clock_format(requested_s + view->policy.drain_timeout_s) : NULL;
    object_annotate(instance, DRAIN_ANNOTATION, deadline);
    if (requested_s != member->state->drain_requested_at)
        object_annotate(instance, DRAINED_ANNOTATION, NULL);
    if (decision->consumes_approval)
        object_annotate(instance, APPROVED_ANNOTATION, NULL);
}

Instance *actions_edit_member(const GroupGoal *goal, const GroupView *view, const Member *member,
                              const Decision *decision)
{
    if (is_leaving(member) || actions_should_delete_member(member, decision))
        return NULL;

    g_autoptr(Instance) instance = as_instance(object_copy(member->instance));
    /* Even a paused instance must have its drain canceled, or its node would stay cordoned. */
    put_disruption_annotations(view, member, decision, instance);
    put_requests(goal, member, step_taken(member, decision), instance);
    if (!member->is_paused)
        template_put_metadata(goal->group, member->index, instance);
    gboolean is_same = typed_equal(&instance->spec, &member->instance->spec) &&
                       typed_equal(&instance->metadata, &member->instance->metadata);
    return is_same ? NULL : g_steal_pointer(&instance);
}
