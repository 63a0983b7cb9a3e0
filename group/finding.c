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
    FindingRank urgency;
    const char *phase, *state, *clause, *tip;
} waits[] = {
    [WAIT_TURN] = { FINDING_QUEUED, "Rolling", "WaitingForTurn", "and waits for its turn" },
    [WAIT_BUDGET] = { FINDING_HELD, "Waiting", "TooFewReady", "but too few others are ready",
                      "Start or mend those that are not. See: dvpnode describe GROUP" },
    [WAIT_WINDOW] = { FINDING_RULE, "Waiting", "WaitingForWindow", "and waits for the window" },
    [WAIT_APPROVAL] = { FINDING_RULE, "Waiting", "WaitingForApproval", "and waits for approval",
                        "dvpnode annotate INSTANCE " APPROVED_ANNOTATION "=true" },
    [WAIT_DRAIN] = { FINDING_DRAIN, "Waiting", "Draining", "and waits for its node's drain" },
    [WAIT_DRAIN_TIMED_OUT] = { FINDING_HALT, "Halted", "DrainTimedOut", "but its node was not drained in time",
                               "Drain it, and then: dvpnode annotate INSTANCE " DRAINED_ANNOTATION "=true" },
    [WAIT_BLOCKER] = { FINDING_BLOCKED, "Halted", "UpdateRefused", "but stays as it is",
                        "Mend that, or revert the class or the template." },
    [WAIT_HELD] = { FINDING_HELD, "Waiting", "InstanceHeld", "but it is paused or migrating, or has lost a file" },
    [WAIT_PROTECTED] = { FINDING_HELD, "Waiting", "Protected", "but it is protected",
                         "To let it go: dvpnode annotate INSTANCE " REMOVAL_ANNOTATION "-" },
    [WAIT_ROLLOUT_PAUSED] = { FINDING_PAUSE, "Paused", "RollPaused", "but the roll is paused",
                           "To go on: dvpnode rollout resume GROUP" },
    [WAIT_ROLLOUT_HALTED] = { FINDING_QUEUED, "Halted", "RollHalted", "but the roll has halted" },
    [WAIT_ROLLOUT_MANUAL] = { FINDING_HELD, "Waiting", "UpdateIsManual", "but the updatePolicy is Manual",
                           "To update it and keep its disks, set the policy to InPlace." },
    [WAIT_REPAIR_INTERVAL] = { FINDING_REPAIR, "Degraded", "RepairWaits", "but repair rests" },
    [WAIT_REPAIR_HELD_OFF] = { FINDING_REPAIR, "Degraded", "RepairHeldOff", "but most of the group is unhealthy, so repair holds off",
                               "Look for a cause that they share: dvpnode inspect GROUP" },
    [WAIT_REPAIR_FAILED] = { FINDING_REPAIR, "Degraded", "RepairFailed", NULL,
                             "See: dvpnode inspect INSTANCE" },
};
// clang-format on

void finding_clear(Finding *concern)
{
    g_clear_pointer(&concern->message, g_free);
    g_clear_pointer(&concern->tip, g_free);
}

const char *finding_step_name(GroupStep step)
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
static char *format_cause(const Member *member)
{
    json_t *status = json_at(member->data, "status"), *current = condition_find(status, "UpToDate");
    if (member->is_deleting && !json_text_is(status, "phase", "Terminating"))
        return g_strdup("being deleted");
    if (!json_at(status, "summary"))
        return g_strdup("not ready yet");
    const char *ailment = member_unhealthy_cause(member->data);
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
                       const Decision *decision)
{
    g_autofree char *until = decision->until_s ? clock_format(decision->until_s) : NULL;
    const Member *down = decision->wait == WAIT_BUDGET ? find_one_down(report->view, member) : NULL;
    g_autofree char *cause =
        down || decision->is_repair ? format_cause(down ? down : member) : NULL;
    if (until)
        g_string_append_printf(
            message, decision->wait == WAIT_WINDOW ? " that opens at %s" : " until %s", until);
    if (decision->blocker)
        g_string_append_printf(message, ": %s", decision->blocker->message);
    if (down)
        g_string_append_printf(message, "; %s: %s", object_name(down->data), cause);
    else if (cause)
        g_string_append_printf(message, "; it is not ready: %s", cause);
}

static Finding format_wait(const GroupReport *report, const Member *member,
                           const Decision *decision)
{
    Wait wait = decision->wait;
    GString *message = g_string_new(object_name(member->data));
    if (wait == WAIT_REPAIR_FAILED)
        g_string_append(message, " has been restarted in vain");
    else
        g_string_append_printf(message, " is to be %s, %s", steps[decision->step].participle,
                               waits[wait].clause);
    add_detail(message, report, member, decision);

    Finding concern = { waits[wait].urgency, waits[wait].phase, waits[wait].state,
                        .message = g_string_free(message, FALSE),
                        .tip = fill_in_tip(waits[wait].tip, report->group, member->data) };
    if (decision->is_repair && (wait == WAIT_TURN || wait == WAIT_BLOCKER)) {
        concern.phase = "Degraded";
        concern.state = "RepairWaits";
    } else if (error_is(decision->blocker, ERROR_NOT_FOUND)) {
        /* Objects may arrive in any order, and an image takes its time. */
        concern.phase = "Waiting";
        concern.state = "UpdateWaits";
    }
    return concern;
}

static Finding format_state(const GroupReport *report, const Member *member,
                            const Decision *decision)
{
    json_t *status = json_at(member->data, "status");
    g_autofree char *cause = format_cause(member);
    Finding concern = {
        .rank = FINDING_PROGRESS,
        .phase = decision->state.verifying_since_s || report->plan->state.is_rolling ? "Rolling"
                                                                                     : "Scaling",
        .own_state = json_text_at(status, "summary.state"),
        .message = g_strdup_printf("%s: %s", object_name(member->data), cause),
        .tip = g_strdup(json_text_at(status, "summary.tip")),
    };
    concern.state = concern.phase;
    gboolean is_coming_up = member->health != HEALTH_STOPPED && !json_at(status, "hasBeenReady") &&
                            !decision->state.was_restarted &&
                            !json_text_is(status, "summary.state", "StartDelayed");
    if (member->health == HEALTH_BLOCKED && concern.tip && !member->is_deleting) {
        concern.rank = FINDING_SHORTAGE;
        concern.phase = "Waiting";
        concern.state = "InstancesWaiting";
    } else if (member->is_deleting || decision->state.verifying_since_s || is_coming_up) {
        return concern;
    } else if (member->health == HEALTH_READY || member->health == HEALTH_STOPPED) {
        concern.rank = member->is_updating ? FINDING_PROGRESS : FINDING_INFO;
        concern.phase = concern.state = "Rolling";
    } else {
        concern.rank = FINDING_UNREADY;
        concern.phase = "Degraded";
        concern.state = "InstancesUnready";
    }
    return concern;
}

static Finding format_failed_trial(const GroupReport *report, const Member *member)
{
    g_autofree char *cause = format_cause(member);
    return (Finding){
        FINDING_HALT,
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

static Finding format_step(const Member *member, const Decision *decision)
{
    const char *phase = decision->is_repair             ? "Degraded"
                        : decision->step == STEP_REMOVE ? "Scaling"
                                                        : "Rolling";
    return (Finding){ FINDING_PROGRESS, phase, decision->is_repair ? "InstancesUnready" : phase,
                      .message = g_strdup_printf("%s is being %s", object_name(member->data),
                                                 steps[decision->step].participle) };
}

Finding finding_of_member(const GroupReport *report, const Member *member, const Decision *decision)
{
    if (decision->step && !decision->wait)
        return format_step(member, decision);
    if (decision->has_failed_verification && decision->step != STEP_REMOVE)
        return format_failed_trial(report, member);
    /* Then the roll only looks paused to the planner. */
    gboolean lacks_class = report->unusable.state && decision->wait == WAIT_ROLLOUT_PAUSED;
    if (lacks_class)
        return (Finding){ FINDING_CLASS, report->unusable.phase, report->unusable.state,
                          .message = g_strdup(report->unusable.message),
                          .tip = g_strdup(report->unusable.tip) };
    if (decision->step)
        return format_wait(report, member, decision);
    gboolean is_settled =
        !member->is_updating && !member->is_deleting && !decision->state.verifying_since_s;
    if (is_settled && (member->health == HEALTH_READY || member->health == HEALTH_STOPPED) &&
        member_lacks_user_data(member->data))
        return (Finding){ FINDING_USER_DATA, "Halted", USER_DATA_NOT_APPLIED,
                          .message = g_strconcat(object_name(member->data), ": ",
                                                 USER_DATA_NOT_APPLIED_MESSAGE, NULL),
                          .tip = g_strdup(USER_DATA_NOT_APPLIED_TIP) };
    if (is_settled && member->health == HEALTH_READY)
        return (Finding){ FINDING_NONE };
    return format_state(report, member, decision);
}
