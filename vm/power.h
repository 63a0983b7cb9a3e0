#pragma once

#include "vm/domain.h"

typedef enum {
    RUN_ALWAYS_ON,
    RUN_ALWAYS_OFF,
    RUN_MANUAL,
    RUN_UNLESS_STOPPED,
} RunPolicy;

typedef struct {
    RunPolicy policy;
    DomainState state;
    gboolean deleting;
    gboolean returning_gpus;    /* It holds some that it no longer needs. */
    gboolean restart_approved;  /* The running domain is outdated, and may be restarted for that. */
    gboolean stopped_this_boot; /* It was stopped by hand since the host booted. */
    gint64 stop_requested_s;    /* 0 unless a stop is under way. */
    gint64 grace_s;
    gint64 now_s;
} PowerSituation;

typedef enum {
    POWER_WAIT,
    POWER_START,
    POWER_ASK_TO_STOP,
    POWER_FORCE_OFF,
    POWER_RETURN_GPUS,
    POWER_REMOVE,
} PowerStep;

RunPolicy run_policy_parse(const char *name);
gboolean run_policy_starts(RunPolicy policy, gboolean stopped_this_boot);

PowerStep power_next_step(const PowerSituation *situation);
