#include "group/finding.h"

#include "api/object.h"
#include "api/status.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "group/member.h"
#include "model/membership.h"
#include "model/userdata.h"

static const struct {
    const char *name, *participle;
} steps[] = {
    [STEP_REFRESH] = { "Update", "updated" },   [STEP_STOP] = { "Stop", "stopped" },
    [STEP_UPDATE] = { "Update", "updated" },    [STEP_RESTART] = { "Restart", "restarted" },
    [STEP_REPLACE] = { "Replace", "replaced" }, [STEP_REMOVE] = { "Remove", "removed" },
};

/* In a tip, INSTANCE and GROUP stand for the arguments that name those. */
// clang-format off
static const struct {
    Urgency urgency;
    const char *phase, *state, *clause, *tip;
} waits[] = {
    [WAIT_TURN] = { URGENCY_TURN, "Rolling", "WaitingForTurn", "and waits for its turn" },
    [WAIT_BUDGET] = { URGENCY_HELD, "Waiting", "TooFewReady", "but too few others are ready",
                      "Start or mend those that are not. See: dvpnode describe GROUP" },
    [WAIT_WINDOW] = { URGENCY_RULE, "Waiting", "WaitingForWindow", "and waits for the window" },
    [WAIT_APPROVAL] = { URGENCY_RULE, "Waiting", "WaitingForApproval", "and waits for approval",
                        "dvpnode annotate INSTANCE " APPROVED_ANNOTATION "=true" },
    [WAIT_DRAIN] = { URGENCY_DRAIN, "Waiting", "Draining", "and waits for its node's drain" },
    [WAIT_DRAIN_TIMED_OUT] = { URGENCY_HALT, "Halted", "DrainTimedOut", "but its node was not drained in time",
                               "Drain it, and then: dvpnode annotate INSTANCE " DRAINED_ANNOTATION "=true" },
    [WAIT_OBSTACLE] = { URGENCY_REFUSAL, "Halted", "UpdateRefused", "but stays as it is",
                        "Mend that, or revert the class or the template." },
    [WAIT_HELD] = { URGENCY_HELD, "Waiting", "InstanceHeld", "but it is paused or migrating, or has lost a file" },
    [WAIT_PROTECTED] = { URGENCY_HELD, "Waiting", "Protected", "but it is protected",
                         "To let it go: dvpnode annotate INSTANCE " REMOVAL_ANNOTATION "-" },
    [WAIT_ROLL_PAUSED] = { URGENCY_PAUSE, "Paused", "RollPaused", "but the roll is paused",
                           "To go on: dvpnode rollout resume GROUP" },
    [WAIT_ROLL_HALTED] = { URGENCY_TURN, "Halted", "RollHalted", "but the roll has halted" },
    [WAIT_ROLL_MANUAL] = { URGENCY_HELD, "Waiting", "UpdateIsManual", "but the updatePolicy is Manual",
                           "To update it and keep its disks, set the policy to InPlace." },
    [WAIT_REPAIR_INTERVAL] = { URGENCY_REPAIR, "Degraded", "RepairWaits", "but repair rests" },
    [WAIT_REPAIR_HELD_OFF] = { URGENCY_REPAIR, "Degraded", "RepairHeldOff", "but most of the group is unhealthy, so repair holds off",
                               "Look for a cause that they share: dvpnode inspect GROUP" },
    [WAIT_REPAIR_FAILED] = { URGENCY_REPAIR, "Degraded", "RepairFailed", NULL,
                             "See: dvpnode inspect INSTANCE" },
};
// clang-format on

void concern_clear(Concern *concern)
{
    g_clear_pointer(&concern->message, g_free);
    g_clear_pointer(&concern->tip, g_free);
}

const char *concern_step_name(GroupStep step)
{
    return steps[step].name;
}

static char *fill_in_tip(const char *tip, const json_t *group, const json_t *instance)
{
    if (!tip)
        return NULL;
    g_autofree char *of_group = object_arguments(group), *of_instance = object_arguments(instance);
    GString *text = g_string_new(tip);
    g_string_replace(text, "GROUP", of_group, 0);
    g_string_replace(text, "INSTANCE", of_instance, 0);
    return g_string_free(text, FALSE);
}

/* Why it is not ready, or has not come through its update. */
static char *tell_cause(const Member *member)
{
    json_t *status = json_at(member->data, "status"), *current = condition_find(status, "UpToDate");
    if (member->is_deleting && !json_text_is(status, "phase", "Terminating"))
        return g_strdup("being deleted");
    if (!json_at(status, "summary"))
        return g_strdup("not ready yet");
    const char *ailment = member_ailment(member->data);
    g_autofree char *quoted = ailment ? text_quote(ailment) : NULL;
    if (ailment && json_text_is(status, "phase", "Running"))
        return g_strconcat("it is marked unhealthy: ", quoted, NULL);
    return g_strdup(json_text_is(current, "reason", "UpdateRefused")
                        ? json_text_at(current, "message")
                        : json_text_at(status, "summary.message"));
}

static const Member *find_one_down(const GroupView *view, const Member *except)
{
    for (const Member *each = view->members; each < view->members + view->count; each++)
        if (each != except && !each->is_deleting &&
            (each->health != HEALTH_READY || each->is_updating || each->is_migrating))
            return each;
    return NULL;
}

static void add_detail(GString *message, const GroupReport *report, const Member *member,
                       const Verdict *verdict)
{
    g_autofree char *until = verdict->until_s ? clock_format(verdict->until_s) : NULL;
    const Member *down = verdict->wait == WAIT_BUDGET ? find_one_down(report->view, member) : NULL;
    g_autofree char *cause = down || verdict->is_repair ? tell_cause(down ? down : member) : NULL;
    if (until)
        g_string_append_printf(
            message, verdict->wait == WAIT_WINDOW ? " that opens at %s" : " until %s", until);
    if (verdict->obstacle)
        g_string_append_printf(message, ": %s", verdict->obstacle->message);
    if (down)
        g_string_append_printf(message, "; %s: %s", object_name(down->data), cause);
    else if (cause)
        g_string_append_printf(message, "; it is not ready: %s", cause);
}

static Concern tell_wait(const GroupReport *report, const Member *member, const Verdict *verdict)
{
    Wait wait = verdict->wait;
    GString *message = g_string_new(object_name(member->data));
    if (wait == WAIT_REPAIR_FAILED)
        g_string_append(message, " has been restarted in vain");
    else
        g_string_append_printf(message, " is to be %s, %s", steps[verdict->step].participle,
                               waits[wait].clause);
    add_detail(message, report, member, verdict);

    Concern concern = { waits[wait].urgency, waits[wait].phase, waits[wait].state,
                        .message = g_string_free(message, FALSE),
                        .tip = fill_in_tip(waits[wait].tip, report->group, member->data) };
    if (verdict->is_repair && (wait == WAIT_TURN || wait == WAIT_OBSTACLE)) {
        concern.phase = "Degraded";
        concern.state = "RepairWaits";
    } else if (error_is(verdict->obstacle, ERROR_NOT_FOUND)) {
        /* Objects may arrive in any order, and an image takes its time. */
        concern.phase = "Waiting";
        concern.state = "UpdateWaits";
    }
    return concern;
}

static Concern tell_state(const GroupReport *report, const Member *member, const Verdict *verdict)
{
    json_t *status = json_at(member->data, "status");
    g_autofree char *cause = tell_cause(member);
    Concern concern = {
        .urgency = URGENCY_PROGRESS,
        .phase = verdict->record.trial_since_s || report->plan->record.is_rolling ? "Rolling"
                                                                                  : "Scaling",
        .own_state = json_text_at(status, "summary.state"),
        .message = g_strdup_printf("%s: %s", object_name(member->data), cause),
        .tip = g_strdup(json_text_at(status, "summary.tip")),
    };
    concern.state = concern.phase;
    gboolean is_coming_up = member->health != HEALTH_STOPPED && !json_at(status, "hasBeenReady") &&
                            !verdict->record.was_restarted &&
                            !json_text_is(status, "summary.state", "StartDelayed");
    if (member->health == HEALTH_LACKING && concern.tip && !member->is_deleting) {
        concern.urgency = URGENCY_LACK;
        concern.phase = "Waiting";
        concern.state = "InstancesWaiting";
    } else if (member->is_deleting || verdict->record.trial_since_s || is_coming_up) {
        return concern;
    } else if (member->health == HEALTH_READY || member->health == HEALTH_STOPPED) {
        concern.urgency = member->is_updating ? URGENCY_PROGRESS : URGENCY_REMARK;
        concern.phase = concern.state = "Rolling";
    } else {
        concern.urgency = URGENCY_UNREADY;
        concern.phase = "Degraded";
        concern.state = "InstancesUnready";
    }
    return concern;
}

static Concern tell_failed_trial(const GroupReport *report, const Member *member)
{
    g_autofree char *cause = tell_cause(member);
    return (Concern){
        URGENCY_HALT,
        "Halted",
        "RollHalted",
        .message =
            g_strdup_printf("%s is not ready after %" G_GINT64_FORMAT " s: %s",
                            object_name(member->data), report->view->policy.ready_timeout_s, cause),
        .tip = fill_in_tip("Revert the class or the template to roll back. See: dvpnode inspect "
                           "INSTANCE",
                           report->group, member->data),
    };
}

static Concern tell_step(const Member *member, const Verdict *verdict)
{
    const char *phase = verdict->is_repair             ? "Degraded"
                        : verdict->step == STEP_REMOVE ? "Scaling"
                                                       : "Rolling";
    return (Concern){ URGENCY_PROGRESS, phase, verdict->is_repair ? "InstancesUnready" : phase,
                      .message = g_strdup_printf("%s is being %s", object_name(member->data),
                                                 steps[verdict->step].participle) };
}

Concern concern_of_member(const GroupReport *report, const Member *member, const Verdict *verdict)
{
    if (verdict->step && !verdict->wait)
        return tell_step(member, verdict);
    if (verdict->has_failed_trial && verdict->step != STEP_REMOVE)
        return tell_failed_trial(report, member);
    /* Then the roll only looks paused to the planner. */
    gboolean lacks_class = report->unusable.state && verdict->wait == WAIT_ROLL_PAUSED;
    if (lacks_class)
        return (Concern){ URGENCY_CLASS, report->unusable.phase, report->unusable.state,
                          .message = g_strdup(report->unusable.message),
                          .tip = g_strdup(report->unusable.tip) };
    if (verdict->step)
        return tell_wait(report, member, verdict);
    gboolean is_settled =
        !member->is_updating && !member->is_deleting && !verdict->record.trial_since_s;
    if (is_settled && (member->health == HEALTH_READY || member->health == HEALTH_STOPPED) &&
        member_lacks_user_data(member->data))
        return (Concern){ URGENCY_USER_DATA, "Halted", USER_DATA_NOT_APPLIED,
                          .message = g_strconcat(object_name(member->data), ": ",
                                                 USER_DATA_NOT_APPLIED_MESSAGE, NULL),
                          .tip = g_strdup(USER_DATA_NOT_APPLIED_TIP) };
    if (is_settled && member->health == HEALTH_READY)
        return (Concern){ URGENCY_NONE };
    return tell_state(report, member, verdict);
}
