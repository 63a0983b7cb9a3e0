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
    [STEP_UPDATE_POLICY] = { "Update", "updated" }, [STEP_STOP] = { "Stop", "stopped" },
    [STEP_UPDATE] = { "Update", "updated" },        [STEP_RESTART] = { "Restart", "restarted" },
    [STEP_REPLACE] = { "Replace", "replaced" },     [STEP_REMOVE] = { "Remove", "removed" },
};

/* In a tip, INSTANCE and GROUP are replaced with the command-line arguments for those objects. */
// clang-format off
static const struct {
    FindingRank rank;
    const char *phase, *state, *clause, *tip;
} waits[] = {
    [WAIT_QUEUED] = { FINDING_QUEUED, "Rolling", "WaitingForTurn", "and waits for its turn" },
    [WAIT_BUDGET] = { FINDING_HELD, "Waiting", "TooFewReady", "but too few others are ready",
                      "Start or repair the instances that are not ready. See: dvpnode describe GROUP" },
    [WAIT_WINDOW] = { FINDING_RULE, "Waiting", "WaitingForWindow", "and waits for the window" },
    [WAIT_APPROVAL] = { FINDING_RULE, "Waiting", "WaitingForApproval", "and waits for approval",
                        "dvpnode annotate INSTANCE " APPROVED_ANNOTATION "=true" },
    [WAIT_DRAIN] = { FINDING_DRAIN, "Waiting", "Draining", "and waits for its node's drain" },
    [WAIT_DRAIN_TIMED_OUT] = { FINDING_HALT, "Halted", "DrainTimedOut", "but its node was not drained in time",
                               "Drain it, and then: dvpnode annotate INSTANCE " DRAINED_ANNOTATION "=true" },
    [WAIT_BLOCKER] = { FINDING_BLOCKED, "Halted", "UpdateRefused", "but is left unchanged",
                       "Fix the cause, or revert the class or the template." },
    [WAIT_INSTANCE_PAUSED] = { FINDING_HELD, "Waiting", "InstanceHeld", "but it is paused or migrating, or has lost a file" },
    [WAIT_PROTECTED] = { FINDING_HELD, "Waiting", "Protected", "but it is protected",
                         "To allow its deletion: dvpnode annotate INSTANCE " REMOVAL_ANNOTATION "-" },
    [WAIT_ROLLOUT_PAUSED] = { FINDING_PAUSE, "Paused", "RollPaused", "but the rollout is paused",
                              "To continue: dvpnode rollout resume GROUP" },
    [WAIT_ROLLOUT_HALTED] = { FINDING_QUEUED, "Halted", "RollHalted", "but the rollout has halted" },
    [WAIT_ROLLOUT_MANUAL] = { FINDING_HELD, "Waiting", "UpdateIsManual", "but the updatePolicy is Manual",
                              "To update it and keep its disks, set the policy to InPlace." },
    [WAIT_REPAIR_INTERVAL] = { FINDING_REPAIR, "Degraded", "RepairWaits", "but the repair interval delays it" },
    [WAIT_REPAIR_HELD_OFF] = { FINDING_REPAIR, "Degraded", "RepairHeldOff", "but most of the group is unhealthy, so repair is suspended",
                               "Look for a common cause: dvpnode inspect GROUP" },
    [WAIT_REPAIR_FAILED] = { FINDING_REPAIR, "Degraded", "RepairFailed", NULL,
                             "See: dvpnode inspect INSTANCE" },
};
// clang-format on

void finding_clear(Finding *finding)
{
    g_clear_pointer(&finding->message, g_free);
    g_clear_pointer(&finding->tip, g_free);
}

const char *finding_step_name(GroupStep step)
{
    return steps[step].name;
}

static char *fill_in_tip(const char *tip, const json_t *group, const json_t *instance)
{
    if (!tip)
        return NULL;
    g_autofree char *group_args = object_arguments(group),
                    *instance_args = object_arguments(instance);
    GString *text = g_string_new(tip);
    g_string_replace(text, "GROUP", group_args, 0);
    g_string_replace(text, "INSTANCE", instance_args, 0);
    return g_string_free(text, FALSE);
}

/* Returns why the member is not ready, or has not finished its update. */
static char *format_cause(const Member *member)
{
    json_t *status = json_at(member->data, "status"),
           *up_to_date = condition_find(status, "UpToDate");
    if (member->is_deleting && !json_text_is(status, "phase", "Terminating"))
        return g_strdup("being deleted");
    if (!json_at(status, "summary"))
        return g_strdup("not ready yet");
    const char *unhealthy = member_unhealthy_cause(member->data);
    g_autofree char *quoted = unhealthy ? text_quote(unhealthy) : NULL;
    if (unhealthy && json_text_is(status, "phase", "Running"))
        return g_strconcat("it is marked unhealthy: ", quoted, NULL);
    return g_strdup(json_text_is(up_to_date, "reason", "UpdateRefused")
                        ? json_text_at(up_to_date, "message")
                        : json_text_at(status, "summary.message"));
}

static const Member *find_unavailable(const GroupView *view, const Member *except)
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
    const Member *unavailable =
        decision->wait == WAIT_BUDGET ? find_unavailable(report->view, member) : NULL;
    g_autofree char *cause = unavailable || decision->is_repair
                                 ? format_cause(unavailable ? unavailable : member)
                                 : NULL;
    if (until)
        g_string_append_printf(
            message, decision->wait == WAIT_WINDOW ? " that opens at %s" : " until %s", until);
    if (decision->blocker)
        g_string_append_printf(message, ": %s", decision->blocker->message);
    if (unavailable)
        g_string_append_printf(message, "; %s: %s", object_name(unavailable->data), cause);
    else if (cause)
        g_string_append_printf(message, "; it is not ready: %s", cause);
}

static Finding finding_of_wait(const GroupReport *report, const Member *member,
                               const Decision *decision)
{
    Wait wait = decision->wait;
    GString *message = g_string_new(object_name(member->data));
    if (wait == WAIT_REPAIR_FAILED)
        g_string_append(message, " has been restarted without success");
    else
        g_string_append_printf(message, " is to be %s, %s", steps[decision->step].participle,
                               waits[wait].clause);
    add_detail(message, report, member, decision);

    Finding finding = { waits[wait].rank, waits[wait].phase, waits[wait].state,
                        .message = g_string_free(message, FALSE),
                        .tip = fill_in_tip(waits[wait].tip, report->group, member->data) };
    if (decision->is_repair && (wait == WAIT_QUEUED || wait == WAIT_BLOCKER)) {
        finding.phase = "Degraded";
        finding.state = "RepairWaits";
    } else if (error_is(decision->blocker, ERROR_NOT_FOUND)) {
        /* Objects may be created in any order, and an image takes time to import. */
        finding.phase = "Waiting";
        finding.state = "UpdateWaits";
    }
    return finding;
}

static Finding finding_of_health(const GroupReport *report, const Member *member,
                                 const Decision *decision)
{
    json_t *status = json_at(member->data, "status");
    g_autofree char *cause = format_cause(member);
    Finding finding = {
        .rank = FINDING_PROGRESS,
        .phase = decision->state.verifying_since_s || report->plan->state.is_rolling ? "Rolling"
                                                                                     : "Scaling",
        .member_state = json_text_at(status, "summary.state"),
        .message = g_strdup_printf("%s: %s", object_name(member->data), cause),
        .tip = g_strdup(json_text_at(status, "summary.tip")),
    };
    finding.state = finding.phase;
    gboolean is_starting = member->health != HEALTH_STOPPED && !json_at(status, "hasBeenReady") &&
                           !decision->state.was_restarted &&
                           !json_text_is(status, "summary.state", "StartDelayed");
    if (member->health == HEALTH_BLOCKED && finding.tip && !member->is_deleting) {
        finding.rank = FINDING_SHORTAGE;
        finding.phase = "Waiting";
        finding.state = "InstancesWaiting";
    } else if (member->is_deleting || decision->state.verifying_since_s || is_starting) {
        return finding;
    } else if (member->health == HEALTH_READY || member->health == HEALTH_STOPPED) {
        finding.rank = member->is_updating ? FINDING_PROGRESS : FINDING_INFO;
        finding.phase = finding.state = "Rolling";
    } else {
        finding.rank = FINDING_UNREADY;
        finding.phase = "Degraded";
        finding.state = "InstancesUnready";
    }
    return finding;
}

static Finding finding_of_failed_verification(const GroupReport *report, const Member *member)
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

static Finding finding_of_step(const Member *member, const Decision *decision)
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
        return finding_of_step(member, decision);
    if (decision->has_failed_verification && decision->step != STEP_REMOVE)
        return finding_of_failed_verification(report, member);
    /* An unusable class appears to the planner as a paused rollout. */
    gboolean lacks_class = report->class_blocker.state && decision->wait == WAIT_ROLLOUT_PAUSED;
    if (lacks_class)
        return (Finding){ FINDING_CLASS, report->class_blocker.phase, report->class_blocker.state,
                          .message = g_strdup(report->class_blocker.message),
                          .tip = g_strdup(report->class_blocker.tip) };
    if (decision->step)
        return finding_of_wait(report, member, decision);
    gboolean is_settled =
        !member->is_updating && !member->is_deleting && !decision->state.verifying_since_s;
    if (is_settled && (member->health == HEALTH_READY || member->health == HEALTH_STOPPED) &&
        member_has_new_user_data(member->data))
        return (Finding){ FINDING_USER_DATA, "Halted", USER_DATA_NOT_APPLIED,
                          .message = g_strconcat(object_name(member->data), ": ",
                                                 USER_DATA_NOT_APPLIED_MESSAGE, NULL),
                          .tip = g_strdup(USER_DATA_NOT_APPLIED_TIP) };
    if (is_settled && member->health == HEALTH_READY)
        return (Finding){ FINDING_NONE };
    return finding_of_health(report, member, decision);
}
