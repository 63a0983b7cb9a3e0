/* Decides when to start and stop a VM, from its run policy and the state of its domain. These
 * functions have no side effects. */
#pragma once

#include "api/object.h"
#include "vm/state.h"

/* Everything that is known about how a run ended. */
typedef struct {
    gboolean requested;
    gboolean panicked;
    gboolean host_rebooted;
    ShutoffReason shutoff_reason; /* As reported by libvirt. */
    DomainEvents events;
} StopInfo;

typedef struct {
    RunPolicy policy;
    PowerOverride override;
    DomainState state;
    gboolean deleting;
    gboolean returning_gpus; /* The VM holds GPUs that it no longer needs. */
    gboolean must_stop;      /* Must stop for a restart, a taint or a higher-priority VM. */
    gint64 stop_requested_s; /* When the stop was requested, or 0 if none is in progress. */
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

/* Checks whether the VM has had a start, and so may have a domain and files. `vm` may be NULL. */
gboolean vm_is_provisioned(const Vm *vm);

/* Returns the manual start or stop that is in effect, or POWER_OVERRIDE_UNSET. A change of run
 * policy or a host reboot ends it. */
PowerOverride power_override_of(const Vm *vm, const char *boot_id);

/* Both return FALSE for the Manual policy with no override. */
gboolean power_wants_on(RunPolicy policy, PowerOverride override);
gboolean power_wants_off(RunPolicy policy, PowerOverride override);

/* Checks whether the policy permits this manual start or stop. */
gboolean power_allows(RunPolicy policy, PowerOverride override);

StopReason power_stop_reason(const StopInfo *info);
/* Returns the override that applies after a run has ended for `reason`. */
PowerOverride power_override_after(RunPolicy policy, PowerOverride override, StopReason reason);
PowerStep power_next_step(const PowerInputs *inputs);
