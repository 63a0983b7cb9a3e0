#include "group/rollout_state.h"

#include "base/clock.h"
#include "base/text.h"

GroupPolicy group_policy_read(const json_t *group)
{
    static const char *const modes[] = { [ROLLOUT_IN_PLACE] = "InPlace",
                                         [ROLLOUT_RECREATE] = "Recreate",
                                         [ROLLOUT_MANUAL] = "Manual",
                                         NULL };
    json_t *spec = json_at(group, "spec"), *rollout = json_at(spec, "rollout");
    GroupPolicy policy = {
        .replicas = (int)json_integer_at(spec, "replicas"),
        .mode = (RolloutMode)text_index(modes, json_text_at(spec, "template.spec.updatePolicy")),
        .max_unavailable = 1,
        .is_paused = json_is_true(json_at(rollout, "paused")),
        .min_ready_s = json_integer_at(rollout, "minReadySeconds"),
        .ready_timeout_s = json_integer_at(rollout, "readyTimeoutSeconds"),
        .needs_approval = json_text_is(spec, "disruptions.approvalMode", "Manual"),
        .drain_timeout_s = json_integer_at(spec, "disruptions.drain.timeoutSeconds"),
        .halts_on_drain_timeout = json_text_is(spec, "disruptions.drain.onTimeout", "Halt"),
        .repair_enabled = json_is_true(json_at(spec, "repair.enabled")),
        .unready_s = json_integer_at(spec, "repair.unreadySeconds"),
        .repair_interval_s = json_integer_at(spec, "repair.intervalSeconds"),
    };
    if (policy.mode == ROLLOUT_RECREATE) {
        json_t *expansion = json_at(rollout, "maxExpansion");
        policy.max_unavailable = (int)json_integer_at(rollout, "maxUnavailable");
        policy.max_expansion = expansion ? (int)json_integer_value(expansion) : 1;
    }
    return policy;
}

static void put_time(json_t *stored, const char *field, gint64 time_s)
{
    g_autofree char *text = time_s ? clock_format(time_s) : NULL;
    json_put_text(stored, field, text);
}

static void put_flag(json_t *stored, const char *field, gboolean is_set)
{
    json_put(stored, field, is_set ? json_true() : NULL);
}

json_t *rollout_state_write(const RolloutState *state)
{
    g_autoptr(json_t) stored = json_object();
    json_put(stored, "expansion", state->expansion ? json_integer(state->expansion) : NULL);
    put_flag(stored, "rolling", state->is_rolling);
    put_time(stored, "lastRepairAt", state->last_repair_s);
    return json_object_size(stored) ? g_steal_pointer(&stored) : NULL;
}

RolloutState rollout_state_read(const json_t *stored)
{
    return (RolloutState){
        .expansion = (int)json_integer_at(stored, "expansion"),
        .is_rolling = json_is_true(json_at(stored, "rolling")),
        .last_repair_s = clock_parse(json_text_at(stored, "lastRepairAt")),
    };
}

json_t *member_state_write(const MemberState *state)
{
    g_autoptr(json_t) stored = json_object();
    put_time(stored, "onTrialSince", state->verifying_since_s);
    put_time(stored, "unreadySince", state->unready_since_s);
    put_time(stored, "drainRequestedAt", state->drain_since_s);
    put_flag(stored, "new", state->is_new);
    put_flag(stored, "restarted", state->was_restarted);
    put_flag(stored, "approved", state->approval_has_step);
    return json_object_size(stored) ? g_steal_pointer(&stored) : NULL;
}

MemberState member_state_read(const json_t *stored)
{
    return (MemberState){
        .verifying_since_s = clock_parse(json_text_at(stored, "onTrialSince")),
        .unready_since_s = clock_parse(json_text_at(stored, "unreadySince")),
        .drain_since_s = clock_parse(json_text_at(stored, "drainRequestedAt")),
        .is_new = json_is_true(json_at(stored, "new")),
        .was_restarted = json_is_true(json_at(stored, "restarted")),
        .approval_has_step = json_is_true(json_at(stored, "approved")),
    };
}
