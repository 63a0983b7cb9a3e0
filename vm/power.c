#include "vm/power.h"

#include "base/text.h"

RunPolicy run_policy_parse(const char *name)
{
    static const char *const names[] = { "AlwaysOn", "AlwaysOff", "Manual",
                                         "AlwaysOnUnlessStoppedManually", NULL };
    return text_index(names, name);
}

gboolean power_wants_on(RunPolicy policy, PowerOverride override)
{
    return !power_wants_off(policy, override) &&
           (policy != RUN_MANUAL || override == OVERRIDE_STARTED);
}

gboolean power_wants_off(RunPolicy policy, PowerOverride override)
{
    return policy == RUN_ALWAYS_OFF || (policy != RUN_ALWAYS_ON && override == OVERRIDE_STOPPED);
}

gboolean power_allows(RunPolicy policy, PowerOverride override)
{
    return power_wants_off(policy, override) == (override == OVERRIDE_STOPPED);
}

StopReason power_stop_reason(const StopInfo *evidence)
{
    if (evidence->requested)
        return STOP_REQUESTED;
    if (evidence->other_boot)
        return STOP_HOST_REBOOTED;
    if (evidence->panicked)
        return STOP_PANICKED;
    if (evidence->end == SHUTOFF_DESTROYED || evidence->events & DOMAIN_EVENT_DESTROYED)
        return STOP_DESTROYED;
    if (evidence->events & DOMAIN_EVENT_KILLED)
        return STOP_CRASHED;
    return evidence->end == SHUTOFF_SHUTDOWN || evidence->events & DOMAIN_EVENT_GUEST_SHUTDOWN
               ? STOP_POWERED_OFF
               : STOP_CRASHED;
}

PowerOverride power_override_after(RunPolicy policy, PowerOverride override, StopReason reason)
{
    if (reason == STOP_REQUESTED || override == OVERRIDE_STOPPED)
        return override;
    return reason == STOP_POWERED_OFF && policy == RUN_UNLESS_STOPPED ? OVERRIDE_STOPPED
                                                                      : OVERRIDE_NONE;
}

static gboolean should_stop(const PowerInputs *situation)
{
    /* A guest that was asked to stop may be half way down, so a stop is never called off. */
    return situation->deleting || situation->must_yield || situation->stop_requested_s ||
           power_wants_off(situation->policy, situation->override);
}

PowerStep power_next_step(const PowerInputs *situation)
{
    if (situation->state == DOMAIN_OFF && situation->deleting)
        return POWER_REMOVE;
    if (situation->state == DOMAIN_OFF && situation->returning_gpus)
        return POWER_RETURN_GPUS;
    if (situation->state == DOMAIN_OFF)
        return power_wants_on(situation->policy, situation->override) ? POWER_START : POWER_WAIT;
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
