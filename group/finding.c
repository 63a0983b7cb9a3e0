#include "group/finding.h"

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
    Reason state;
    const char *clause, *tip;
} waits[] = {
    [WAIT_QUEUED] = { FINDING_QUEUED, REASON_WAITING_FOR_TURN, "and waits for its turn" },
    [WAIT_BUDGET] = { FINDING_HELD, REASON_TOO_FEW_READY, "but too few others are ready",
                      "Start or repair the instances that are not ready. See: dvpnode describe GROUP" },
    [WAIT_WINDOW] = { FINDING_RULE, REASON_WAITING_FOR_WINDOW, "and waits for the window" },
    [WAIT_APPROVAL] = { FINDING_RULE, REASON_WAITING_FOR_APPROVAL, "and waits for approval",
                        "dvpnode annotate INSTANCE " APPROVED_ANNOTATION "=true" },
    [WAIT_DRAIN] = { FINDING_DRAIN, REASON_DRAINING, "and waits for its node's drain" },
    [WAIT_DRAIN_TIMED_OUT] = { FINDING_HALT, REASON_DRAIN_TIMED_OUT, "but its node was not drained in time",
                               "Drain it, and then: dvpnode annotate INSTANCE " DRAINED_ANNOTATION "=true" },
    [WAIT_BLOCKER] = { FINDING_BLOCKED, REASON_UPDATE_REFUSED, "but is left unchanged",
                       "Fix the cause, or revert the class or the template." },
    [WAIT_INSTANCE_PAUSED] = { FINDING_HELD, REASON_INSTANCE_HELD, "but it is paused or migrating, or has lost a file" },
    [WAIT_PROTECTED] = { FINDING_HELD, REASON_PROTECTED, "but it is protected",
                         "To allow its deletion: dvpnode annotate INSTANCE " REMOVAL_ANNOTATION "-" },
    [WAIT_ROLLOUT_PAUSED] = { FINDING_PAUSE, REASON_ROLL_PAUSED, "but the rollout is paused",
                              "To continue: dvpnode rollout resume GROUP" },
    [WAIT_ROLLOUT_HALTED] = { FINDING_QUEUED, REASON_ROLL_HALTED, "but the rollout has halted" },
    [WAIT_ROLLOUT_MANUAL] = { FINDING_HELD, REASON_UPDATE_IS_MANUAL, "but the updatePolicy is Manual",
                              "To update it and keep its disks, set the policy to InPlace." },
    [WAIT_REPAIR_INTERVAL] = { FINDING_REPAIR, REASON_REPAIR_WAITS, "but the repair interval delays it" },
    [WAIT_REPAIR_HELD_OFF] = { FINDING_REPAIR, REASON_REPAIR_HELD_OFF, "but most of the group is unhealthy, so repair is suspended",
                               "Look for a common cause: dvpnode inspect GROUP" },
    [WAIT_REPAIR_FAILED] = { FINDING_REPAIR, REASON_REPAIR_FAILED, NULL,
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

static char *fill_in_tip(const char *tip, const InstanceGroup *group, const Instance *instance)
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
    const InstanceStatus *status = &member->instance->status;
    const Condition *up_to_date = OR_EMPTY(condition_find(member->instance, "UpToDate"));
    if (member->is_deleting && status->phase != PHASE_TERMINATING)
        return g_strdup("being deleted");
    if (!typed_is_set(&status->summary))
        return g_strdup("not ready yet");
    const char *unhealthy = member_unhealthy_cause(member->instance);
    g_autofree char *quoted = unhealthy ? text_quote(unhealthy) : NULL;
    if (unhealthy && status->phase == PHASE_RUNNING)
        return g_strconcat("it is marked unhealthy: ", quoted, NULL);
    return g_strdup(text_equal(up_to_date->reason, reason_name(REASON_UPDATE_REFUSED))
                        ? up_to_date->message
                        : status->summary.message);
}

static const Member *find_unavailable(const GroupView *view, const Member *except)
{
    for (const Member *each = view->members; each < view->members + view->count; each++)
        if (each != except && !each->is_deleting &&
            (each->health != MEMBER_READY || each->is_updating || each->is_migrating))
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
        g_string_append_printf(message, "; %s: %s", object_name(unavailable->instance), cause);
    else if (cause)
        g_string_append_printf(message, "; it is not ready: %s", cause);
}

static Finding finding_of_wait(const GroupReport *report, const Member *member,
                               const Decision *decision)
{
    Wait wait = decision->wait;
    GString *message = g_string_new(object_name(member->instance));
    if (wait == WAIT_REPAIR_FAILED)
        g_string_append(message, " has been restarted without success");
    else
        g_string_append_printf(message, " is to be %s, %s", steps[decision->step].participle,
                               waits[wait].clause);
    add_detail(message, report, member, decision);

    Finding finding = { waits[wait].rank, waits[wait].state,
                        .message = g_string_free(message, FALSE),
                        .tip = fill_in_tip(waits[wait].tip, report->group, member->instance) };
    if (decision->is_repair && (wait == WAIT_QUEUED || wait == WAIT_BLOCKER)) {
        finding.state = REASON_REPAIR_WAITS;
    } else if (error_is(decision->blocker, ERROR_NOT_FOUND)) {
        /* Objects may be created in any order, and an image takes time to import. */
        finding.state = REASON_UPDATE_WAITS;
    }
    return finding;
}

static Finding finding_of_health(const GroupReport *report, const Member *member,
                                 const Decision *decision)
{
    const InstanceStatus *status = &member->instance->status;
    g_autofree char *cause = format_cause(member);
    Finding finding = {
        .rank = FINDING_PROGRESS,
        .state = decision->state->on_trial_since || report->plan->state->rolling ? REASON_ROLLING
                                                                                 : REASON_SCALING,
        .member_state = status->summary.state,
        .message = g_strdup_printf("%s: %s", object_name(member->instance), cause),
        .tip = g_strdup(status->summary.tip),
    };
    gboolean is_starting = member->health != MEMBER_STOPPED && !status->has_been_ready &&
                           !decision->state->restarted &&
                           status->summary.state != REASON_START_DELAYED;
    if (member->health == MEMBER_BLOCKED && finding.tip && !member->is_deleting) {
        finding.rank = FINDING_SHORTAGE;
        finding.state = REASON_INSTANCES_WAITING;
    } else if (member->is_deleting || decision->state->on_trial_since || is_starting) {
        return finding;
    } else if (member->health == MEMBER_READY || member->health == MEMBER_STOPPED) {
        finding.rank = member->is_updating ? FINDING_PROGRESS : FINDING_INFO;
        finding.state = REASON_ROLLING;
    } else {
        finding.rank = FINDING_UNREADY;
        finding.state = REASON_INSTANCES_UNREADY;
    }
    return finding;
}

static Finding finding_of_failed_verification(const GroupReport *report, const Member *member)
{
    g_autofree char *cause = format_cause(member);
    return (Finding){
        FINDING_HALT,
        REASON_ROLL_HALTED,
        .message = g_strdup_printf("%s is not ready after %" G_GINT64_FORMAT " s: %s",
                                   object_name(member->instance),
                                   report->view->policy.ready_timeout_s, cause),
        .tip = fill_in_tip("Revert the class or the template to roll back. See: dvpnode inspect "
                           "INSTANCE",
                           report->group, member->instance),
    };
}

static Finding finding_of_step(const Member *member, const Decision *decision)
{
    Reason state = decision->is_repair             ? REASON_INSTANCES_UNREADY
                   : decision->step == STEP_REMOVE ? REASON_SCALING
                                                   : REASON_ROLLING;
    return (Finding){ FINDING_PROGRESS, state,
                      .message = g_strdup_printf("%s is being %s", object_name(member->instance),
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
        return (Finding){ FINDING_CLASS, report->class_blocker.state,
                          .message = g_strdup(report->class_blocker.message),
                          .tip = g_strdup(report->class_blocker.tip) };
    if (decision->step)
        return finding_of_wait(report, member, decision);
    gboolean is_settled =
        !member->is_updating && !member->is_deleting && !decision->state->on_trial_since;
    if (is_settled && (member->health == MEMBER_READY || member->health == MEMBER_STOPPED) &&
        member_has_new_user_data(member->instance))
        return (Finding){ FINDING_USER_DATA, REASON_USER_DATA_NOT_APPLIED,
                          .message = g_strconcat(object_name(member->instance), ": ",
                                                 USER_DATA_NOT_APPLIED_MESSAGE, NULL),
                          .tip = g_strdup(USER_DATA_NOT_APPLIED_TIP) };
    if (is_settled && member->health == MEMBER_READY)
        return (Finding){ FINDING_NONE };
    return finding_of_health(report, member, decision);
}
