#include "vm/power.h"

/* The MAC is stored ahead of the first start, and is never removed. */
gboolean vm_is_provisioned(const Vm *vm)
{
    return vm && vm->status.mac_address;
}

PowerOverride power_override_of(const Vm *vm, const char *boot_id)
{
    const PowerHold *hold = &vm->status.hold;
    if (!hold->host_boot_id || g_strcmp0(hold->host_boot_id, boot_id) != 0 ||
        hold->run_policy != vm->spec.run_policy)
        return POWER_OVERRIDE_UNSET;
    return hold->state == POWER_OVERRIDE_STOPPED ? POWER_OVERRIDE_STOPPED : POWER_OVERRIDE_STARTED;
}

gboolean power_wants_on(RunPolicy policy, PowerOverride override)
{
    return !power_wants_off(policy, override) &&
           (policy != RUN_POLICY_MANUAL || override == POWER_OVERRIDE_STARTED);
}

gboolean power_wants_off(RunPolicy policy, PowerOverride override)
{
    return policy == RUN_POLICY_ALWAYS_OFF ||
           (policy != RUN_POLICY_ALWAYS_ON && override == POWER_OVERRIDE_STOPPED);
}

gboolean power_allows(RunPolicy policy, PowerOverride override)
{
    return power_wants_off(policy, override) == (override == POWER_OVERRIDE_STOPPED);
}

StopReason power_stop_reason(const StopInfo *info)
{
    if (info->requested)
        return STOP_REASON_REQUESTED;
    if (info->host_rebooted)
        return STOP_REASON_HOST_REBOOTED;
    if (info->panicked)
        return STOP_REASON_PANICKED;
    if (info->shutoff_reason == SHUTOFF_DESTROYED || info->events & DOMAIN_EVENT_DESTROYED)
        return STOP_REASON_DESTROYED;
    if (info->events & DOMAIN_EVENT_KILLED)
        return STOP_REASON_CRASHED;
    return info->shutoff_reason == SHUTOFF_SHUTDOWN || info->events & DOMAIN_EVENT_GUEST_SHUTDOWN
               ? STOP_REASON_POWERED_OFF
               : STOP_REASON_CRASHED;
}

PowerOverride power_override_after(RunPolicy policy, PowerOverride override, StopReason reason)
{
    if (reason == STOP_REASON_REQUESTED || override == POWER_OVERRIDE_STOPPED)
        return override;
    return reason == STOP_REASON_POWERED_OFF &&
                   policy == RUN_POLICY_ALWAYS_ON_UNLESS_STOPPED_MANUALLY
               ? POWER_OVERRIDE_STOPPED
               : POWER_OVERRIDE_UNSET;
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
