/* The state that all parts of the VirtualMachine reconciler share, and what follows from it. */
#pragma once

#include "agent/runtime/reconcile.h"
#include "model/fraction.h"
#include "vm/libvirt/domain.h"
#include "vm/power.h"

typedef struct {
    gint64 measured_us;
    gint64 demand_ns;
    CpuSamples samples;
} CpuUsage;

/* The in-memory state of a VM that persists between reconciles. */
typedef struct {
    gboolean has_info; /* `info` has been read at least once. */
    gboolean stale;    /* The domain may have changed since then. */
    DomainEvents events;
    DomainInfo info;
    CpuUsage cpu_usage;
    gint64 lease_before_run_s;
    gboolean ended_early;
    Backoff start_backoff; /* Separate from the task's, so that it never delays a stop. */
    Backoff address_backoff;
    Backoff button_backoff;
    Backoff resume_backoff;
    Backoff plug_backoff;
} MachineCache;

/* A VM during one reconcile. */
typedef struct {
    ReconcileContext *ctx;
    Vm *vm; /* ctx->vm, and its status. */
    VmStatus *status;
    MachineCache *cache;
    gboolean is_removed; /* The VM is being deleted, and nothing blocks that. */
    gboolean has_checked_files, needs_file_check; /* See files.h. */
} Machine;

MachineCache *machine_cache_of(Task *task);

/* The link target that the VM of this domain follows. */
char *machine_domain_target(const char *uuid);

PowerOverride machine_power_override(const Machine *machine);
void machine_set_power_override(Machine *machine, PowerOverride override);
gboolean machine_wants_on(const Machine *machine);
/* Returns whether a run is recorded in the status, or the domain is not off. */
gboolean machine_is_active(const Machine *machine);
/* Returns whether the VM last ran in an earlier host boot. FALSE if it never ran. */
gboolean machine_last_ran_before_boot(const Machine *machine);
gboolean machine_is_asked_to_stop(const Machine *machine);
/* Like machine_is_asked_to_stop, but also TRUE if the guest has panicked. */
gboolean machine_is_stopping(const Machine *machine);
gboolean machine_restarts_automatically(const Machine *machine);

/* Requests a graceful shutdown, after which the VM starts again as soon as it can. Check
 * machine_may_be_stopped first. */
void machine_request_restart(Machine *machine, const char *cause);
void machine_reset_failures(Machine *machine);
