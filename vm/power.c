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

StopReason power_stop_reason(const StopInfo *info)
{
    if (info->requested)
        return STOP_REQUESTED;
    if (info->host_rebooted)
        return STOP_HOST_REBOOTED;
    if (info->panicked)
        return STOP_PANICKED;
    if (info->shutoff_reason == SHUTOFF_DESTROYED || info->events & DOMAIN_EVENT_DESTROYED)
        return STOP_DESTROYED;
    if (info->events & DOMAIN_EVENT_KILLED)
        return STOP_CRASHED;
    return info->shutoff_reason == SHUTOFF_SHUTDOWN || info->events & DOMAIN_EVENT_GUEST_SHUTDOWN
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

static gboolean should_stop(const PowerInputs *inputs)
{
    /* A stop is never cancelled, because the guest may already be partly shut down. */
    return inputs->deleting || inputs->must_stop || inputs->stop_requested_s ||
           power_wants_off(inputs->policy, inputs->override);
}

PowerStep power_next_step(const PowerInputs *inputs)
{
    if (inputs->state == DOMAIN_OFF && inputs->deleting)
        return POWER_REMOVE;
    if (inputs->state == DOMAIN_OFF && inputs->returning_gpus)
        return POWER_RETURN_GPUS;
    if (inputs->state == DOMAIN_OFF)
        return power_wants_on(inputs->policy, inputs->override) ? POWER_START : POWER_WAIT;
    if (inputs->state == DOMAIN_PANICKED)
        return POWER_FORCE_OFF;
    if (inputs->state == DOMAIN_STARTING || !should_stop(inputs))
        return POWER_WAIT;

    gint64 waited_s = inputs->stop_requested_s ? inputs->now_s - inputs->stop_requested_s : 0;
    /* A paused guest cannot respond to the power button. */
    if (inputs->state == DOMAIN_PAUSED || waited_s >= inputs->grace_s)
        return POWER_FORCE_OFF;
    return POWER_ASK_TO_STOP;
}
