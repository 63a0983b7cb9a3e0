#include "group/member.h"

#include "api/object.h"
#include "api/status.h"
#include "base/clock.h"
#include "base/text.h"
#include "group/rollout_state.h"
#include "model/membership.h"
#include "model/userdata.h"

gint64 member_index(const json_t *group, const json_t *instance)
{
    const char *name = object_name(instance), *dash = strrchr(name, '-');
    gint64 index = -1;
    if (object_kind(instance)->id == KIND_INSTANCE && object_is_owned_by(instance, group) && dash)
        g_ascii_string_to_signed(dash + 1, 10, 0, G_MAXINT32, &index, NULL);
    return index;
}

const char *member_unhealthy_cause(const json_t *instance)
{
    const char *cause = object_annotation(instance, UNHEALTHY_ANNOTATION);
    return text_is_false(cause) ? NULL : cause;
}

gboolean member_has_new_user_data(const json_t *instance)
{
    return json_text_is(condition_find(json_at(instance, "status"), "UpToDate"), "reason",
                        USER_DATA_NOT_APPLIED);
}

static Health read_pending(const char *state)
{
    static const char *const transient[] = { "Accepted", "PreparingGPUs", "WaitingForLibvirt",
                                             "WaitingForTurn", NULL };
    if (g_strcmp0(state, "StartDelayed") == 0)
        return HEALTH_UNREADY;
    return text_index(transient, state) >= 0 ? HEALTH_CHANGING : HEALTH_BLOCKED;
}

static Health read_health(const json_t *instance)
{
    json_t *status = json_at(instance, "status"), *ready = condition_find(status, "Ready");
    const char *state = json_text_at(status, "summary.state");
    gboolean is_ready = json_text_is(ready, "status", "True");
    if (json_text_is(status, "phase", "Stopped") || g_strcmp0(state, "DomainPaused") == 0)
        return HEALTH_STOPPED;
    /* Restarting a guest whose disk is full would not help, and would lose its pending writes. */
    if (json_text_is(status, "phase", "Pause") || g_strcmp0(state, "LibvirtFailed") == 0)
        return HEALTH_BLOCKED;
    if (g_strcmp0(state, "FileLost") == 0)
        return HEALTH_BLOCKED;
    /* The instance's host is not responding, but the VM may still be running. */
    if (json_text_is(status, "phase", "Unknown"))
        return HEALTH_BLOCKED;
    if (json_text_is(status, "phase", "Pending"))
        return read_pending(state);
    if (json_text_is(status, "phase", "Degraded"))
        return HEALTH_UNREADY;
    if (!json_text_is(status, "phase", "Running") || json_text_is(ready, "reason", "Updating"))
        return is_ready && !member_unhealthy_cause(instance) ? HEALTH_READY : HEALTH_CHANGING;
    return is_ready && !member_unhealthy_cause(instance) ? HEALTH_READY : HEALTH_UNREADY;
}

Removal member_read_removal(const json_t *instance)
{
    const char *removal = object_annotation(instance, REMOVAL_ANNOTATION);
    return !removal                        ? REMOVAL_DEFAULT
           : g_str_equal(removal, "First") ? REMOVAL_FIRST
                                           : REMOVAL_NEVER;
}

Member member_read(json_t *instance, gint64 index, const json_t *entry)
{
    json_t *status = json_at(instance, "status");
    const char *policy = json_text_at(status, "classSnapshot.virtualMachine.runPolicy");
    Member member = {
        .data = instance,
        .index = index,
        .created_s = clock_parse(json_text_at(instance, "metadata.creationTimestamp")),
        .health = read_health(instance),
        .ready_since_s =
            clock_parse(json_text_at(condition_find(status, "Ready"), "lastTransitionTime")),
        .removal = member_read_removal(instance),
        .has_run = json_is_true(json_at(status, "hasRun")),
        .is_kept_off = json_text_is(status, "phase", "Stopped") &&
                       text_index((const char *[]){ "AlwaysOff", "Manual", NULL }, policy) >= 0,
        .is_updating = json_at(status, "updating") || !object_is_observed(instance) ||
                       membership_restart_is_pending(instance, status),
        /* If a file is lost, the VM's QEMU process may hold the only copy. */
        .is_paused = object_is_paused(instance) ||
                     json_text_is(status, "summary.state", "DomainPaused") ||
                     json_text_is(status, "summary.state", "FileLost"),
        .is_migrating = json_text_is(status, "phase", "Migrating"),
        .is_deleting = object_is_deleting(instance),
        .is_approved = text_is_true(object_annotation(instance, APPROVED_ANNOTATION)),
        .is_drained = text_is_true(object_annotation(instance, DRAINED_ANNOTATION)),
        .state = member_state_read(json_at(entry, "record")),
    };
    /* An instance that is restarted manually gets the full unreadySeconds to come up. */
    if (json_text_is(status, "summary.state", "Stopping"))
        member.state.unready_since_s = 0;
    return member;
}
