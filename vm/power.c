#include "vm/power.h"

#include "base/text.h"

RunPolicy run_policy_parse(const char *name)
{
    static const char *const names[] = { "AlwaysOn", "AlwaysOff", "Manual",
                                         "AlwaysOnUnlessStoppedManually", NULL };
    return text_index(names, name);
}

gboolean run_policy_starts(RunPolicy policy, gboolean stopped_this_boot)
{
    return policy == RUN_ALWAYS_ON || (policy == RUN_UNLESS_STOPPED && !stopped_this_boot);
}

static gboolean should_start(const PowerSituation *situation)
{
    return run_policy_starts(situation->policy, situation->stopped_this_boot);
}

static gboolean should_stop(const PowerSituation *situation)
{
    /* A guest that was asked to stop may be half way down, so a stop is never called off. */
    return situation->deleting || situation->policy == RUN_ALWAYS_OFF ||
           situation->stop_requested_s || (situation->restart_approved && should_start(situation));
}

PowerStep power_next_step(const PowerSituation *situation)
{
    if (situation->state == DOMAIN_OFF && situation->deleting)
        return POWER_REMOVE;
    if (situation->state == DOMAIN_OFF && situation->returning_gpus)
        return POWER_RETURN_GPUS;
    if (situation->state == DOMAIN_OFF)
        return should_start(situation) ? POWER_START : POWER_WAIT;
    if (situation->state == DOMAIN_STARTING || !should_stop(situation))
        return POWER_WAIT;

    gint64 waited_s =
        situation->stop_requested_s ? situation->now_s - situation->stop_requested_s : 0;
    /* A paused guest cannot see the power button. */
    if (situation->state == DOMAIN_PAUSED || waited_s >= situation->grace_s)
        return POWER_FORCE_OFF;
    return POWER_ASK_TO_STOP;
}
