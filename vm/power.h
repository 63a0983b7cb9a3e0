#pragma once

#include <glib.h>

#include "vm/state.h"

typedef enum {
    RUN_ALWAYS_ON,
    RUN_ALWAYS_OFF,
    RUN_MANUAL,
    RUN_UNLESS_STOPPED,
} RunPolicy;

/* What someone has asked for by hand. It ends when the policy changes or the host boots. */
typedef enum {
    OVERRIDE_NONE,
    OVERRIDE_STOPPED,
    OVERRIDE_STARTED,
} PowerOverride;

typedef enum {
    STOP_REQUESTED,
    STOP_HOST_REBOOTED,
    STOP_POWERED_OFF,
    STOP_PANICKED,
    STOP_DESTROYED,
    STOP_CRASHED,
} StopReason;

/* All that is known of how a run ended. */
typedef struct {
    gboolean requested;
    gboolean panicked;
    gboolean other_boot;
    ShutoffReason end; /* As libvirt remembers it. */
    DomainEvents events;
} StopInfo;

typedef struct {
    RunPolicy policy;
    PowerOverride override;
    DomainState state;
    gboolean deleting;
    gboolean returning_gpus; /* It holds some that it no longer needs. */
    gboolean must_yield;     /* To a restart, a taint or a machine of higher priority. */
    gint64 stop_requested_s; /* 0 unless a stop is under way. */
    gint64 grace_s;
    gint64 now_s;
} PowerInputs;

typedef enum {
    POWER_WAIT,
    POWER_START,
    POWER_ASK_TO_STOP,
    POWER_FORCE_OFF,
    POWER_RETURN_GPUS,
    POWER_REMOVE,
    /* power_next_step never chooses these. */
    POWER_UNDEFINE,
    POWER_RESUME,
    POWER_RESIZE,
    POWER_PLUG,
    POWER_UNPLUG,
} PowerStep;

RunPolicy run_policy_parse(const char *name);

/* Under Manual with no hold, neither is true. */
gboolean power_wants_on(RunPolicy policy, PowerOverride override);
gboolean power_wants_off(RunPolicy policy, PowerOverride override);

/* Whether the policy leaves room for a start or a stop by hand. */
gboolean power_allows(RunPolicy policy, PowerOverride override);

StopReason power_stop_reason(const StopInfo *evidence);
PowerOverride power_override_after(RunPolicy policy, PowerOverride override, StopReason reason);
PowerStep power_next_step(const PowerInputs *situation);
