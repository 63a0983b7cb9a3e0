#include "group/member.h"

#include "api/status.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/membership.h"

gint64 member_index(const InstanceGroup *group, AnyObject object)
{
    const char *name = object_name(object), *dash = strrchr(name, '-');
    gint64 index = -1;
    if (object_kind(object)->id == KIND_INSTANCE && object_is_owned_by(object, group) && dash)
        g_ascii_string_to_signed(dash + 1, 10, 0, G_MAXINT32, &index, NULL);
    return index;
}

const char *member_unhealthy_cause(const Instance *instance)
{
    const char *cause = object_annotation(instance, UNHEALTHY_ANNOTATION);
    return text_is_false(cause) ? NULL : cause;
}

gboolean member_has_new_user_data(const Instance *instance)
{
    return text_equal(OR_EMPTY(condition_find(instance, "UpToDate"))->reason,
                      reason_name(REASON_USER_DATA_NOT_APPLIED));
}

static MemberHealth read_pending(Reason state)
{
    switch (state) {
    case REASON_START_DELAYED:
        return MEMBER_UNREADY;
    case REASON_ACCEPTED:
    case REASON_PREPARING_GPUS:
    case REASON_WAITING_FOR_LIBVIRT:
    case REASON_WAITING_FOR_TURN:
        return MEMBER_CHANGING;
    default:
        return MEMBER_BLOCKED;
    }
}

static MemberHealth read_health(const Instance *instance, const Condition *ready)
{
    Phase phase = instance->status.phase;
    Reason state = instance->status.summary.state;
    if (phase == PHASE_STOPPED || state == REASON_DOMAIN_PAUSED)
        return MEMBER_STOPPED;
    /* Restarting a guest whose disk is full would not help, and would lose its pending writes. */
    if (phase == PHASE_PAUSE || state == REASON_LIBVIRT_FAILED || state == REASON_FILE_LOST)
        return MEMBER_BLOCKED;
    /* The instance's host is not responding, but the VM may still be running. */
    if (phase == PHASE_UNKNOWN)
        return MEMBER_BLOCKED;
    if (phase == PHASE_PENDING)
        return read_pending(state);
    if (phase == PHASE_DEGRADED)
        return MEMBER_UNREADY;
    if (ready->status == CONDITION_STATUS_TRUE && !member_unhealthy_cause(instance))
        return MEMBER_READY;
    return phase != PHASE_RUNNING || text_equal(ready->reason, "Updating") ? MEMBER_CHANGING
                                                                           : MEMBER_UNREADY;
}

Removal member_read_removal(const Instance *instance)
{
    const char *removal = object_annotation(instance, REMOVAL_ANNOTATION);
    return !removal                        ? REMOVAL_DEFAULT
           : g_str_equal(removal, "First") ? REMOVAL_FIRST
                                           : REMOVAL_NEVER;
}

Member member_read(const Instance *instance, gint64 index, const MemberState *stored)
{
    const InstanceStatus *status = &instance->status;
    const Condition *ready = OR_EMPTY(condition_find(instance, "Ready"));
    RunPolicy policy = status->class_snapshot.virtual_machine.run_policy;
    Reason state = status->summary.state;
    Member member = {
        .instance = instance,
        .index = index,
        .created_s = clock_parse(instance->metadata.creation_timestamp),
        .health = read_health(instance, ready),
        .ready_since_s = clock_parse(ready->last_transition_time),
        .removal = member_read_removal(instance),
        .has_run = status->has_run,
        .is_kept_off = status->phase == PHASE_STOPPED &&
                       (policy == RUN_POLICY_ALWAYS_OFF || policy == RUN_POLICY_MANUAL),
        .is_updating = status->updating || !object_is_observed(instance) ||
                       membership_restart_is_pending(instance),
        /* If a file is lost, the VM's QEMU process may hold the only copy. */
        .is_paused = object_is_paused(instance) || state == REASON_DOMAIN_PAUSED ||
                     state == REASON_FILE_LOST,
        .is_migrating = status->phase == PHASE_MIGRATING,
        .is_deleting = object_is_deleting(instance),
        .is_approved = text_is_true(object_annotation(instance, APPROVED_ANNOTATION)),
        .is_drained = text_is_true(object_annotation(instance, DRAINED_ANNOTATION)),
        .state = typed_dup(stored),
    };
    /* An instance that is restarted manually gets the full unreadySeconds to come up. */
    if (state == REASON_STOPPING)
        member.state->unready_since = 0;
    return member;
}
