#include "vm/power.h"

#include "base/text.h"

RunPolicy run_policy_parse(const char *name)
{
    static const char *const names[] = { "AlwaysOn", "AlwaysOff", "Manual",
                                         "AlwaysOnUnlessStoppedManually", NULL };
    return text_index(names, name);
}

gboolean power_wants_on(RunPolicy policy, Hold hold)
{
    return !power_wants_off(policy, hold) && (policy != RUN_MANUAL || hold == HOLD_STARTED);
}

gboolean power_wants_off(RunPolicy policy, Hold hold)
{
    return policy == RUN_ALWAYS_OFF || (policy != RUN_ALWAYS_ON && hold == HOLD_STOPPED);
}

gboolean power_allows(RunPolicy policy, Hold hold)
{
    return power_wants_off(policy, hold) == (hold == HOLD_STOPPED);
}

StopReason power_stop_reason(const StopEvidence *evidence)
{
    if (evidence->requested)
        return STOP_REQUESTED;
    if (evidence->other_boot)
        return STOP_HOST_REBOOTED;
    if (evidence->panicked)
        return STOP_PANICKED;
    if (evidence->end == END_DESTROYED || evidence->news & NEWS_DESTROYED)
        return STOP_DESTROYED;
    if (evidence->news & NEWS_KILLED)
        return STOP_CRASHED;
    return evidence->end == END_SHUT_DOWN || evidence->news & NEWS_GUEST_OFF ? STOP_POWERED_OFF
                                                                             : STOP_CRASHED;
}

Hold power_hold_after(RunPolicy policy, Hold hold, StopReason reason)
{
    if (reason == STOP_REQUESTED || hold == HOLD_STOPPED)
        return hold;
    return reason == STOP_POWERED_OFF && policy == RUN_UNLESS_STOPPED ? HOLD_STOPPED : HOLD_NONE;
}

static gboolean should_stop(const PowerSituation *situation)
{
    /* A guest that was asked to stop may be half way down, so a stop is never called off. */
    return situation->deleting || situation->must_yield || situation->stop_requested_s ||
           power_wants_off(situation->policy, situation->hold);
}

PowerStep power_next_step(const PowerSituation *situation)
{
    if (situation->state == DOMAIN_OFF && situation->deleting)
        return POWER_REMOVE;
    if (situation->state == DOMAIN_OFF && situation->returning_gpus)
        return POWER_RETURN_GPUS;
    if (situation->state == DOMAIN_OFF)
        return power_wants_on(situation->policy, situation->hold) ? POWER_START : POWER_WAIT;
    if (situation->state == DOMAIN_PANICKED)
        return POWER_FORCE_OFF;
    if (situation->state == DOMAIN_STARTING || !should_stop(situation))
        return POWER_WAIT;

    gint64 waited_s =
        situation->stop_requested_s ? situation->now_s - situation->stop_requested_s : 0;
    /* A paused guest cannot see the power button. */
    if (situation->state == DOMAIN_PAUSED || waited_s >= situation->grace_s)
        return POWER_FORCE_OFF;
    return POWER_ASK_TO_STOP;
}
