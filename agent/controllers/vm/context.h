/* Declarations shared by the files of the VirtualMachine reconciler. */
#pragma once

#include "agent/controllers/vm/jobs.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_plan.h"
#include "agent/runtime/reconcile.h"
#include "model/fraction.h"
#include "vm/libvirt/subscription.h"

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

/* The state of one reconcile of a VM. */
typedef struct {
    ReconcileContext *ctx;
    Vm *vm; /* ctx->vm, and its status. */
    VmStatus *status;
    MachineCache *cache;

    /* The inputs of a start. */
    const VmClass *vm_class;
    gboolean has_allowed_size;
    GPtrArray *devices;             /* NULL unless every disk and image in the spec is usable. */
    const VmAddress *named_address; /* The one that the spec names, if it is usable. */
    GBytes *userdata;
    gboolean keeps_seed;
    Summary *blocker;  /* The first blocker found, or NULL. */
    Summary *eviction; /* Why the VM must stop, or NULL. */

    gboolean has_checked_files; /* By the job that has just finished. */
    gboolean needs_file_check;

    GPtrArray *gpu_classes;
    GpuHost *gpu_host;
    GpuPlan gpus;
    gboolean awaits_gpus; /* The GPUs cannot be claimed at the moment. */
    gboolean lacks_only_gpus;
    gboolean yields_gpus; /* A preemptor has nominated GPUs that this VM holds. */

    Settings *requested;    /* From the spec; the last run's size if the new one does not fit. */
    const Settings *wanted; /* `requested`, or NULL while the VM's class does not allow it. */
    SettingsChange change;  /* The difference between run.settings and `wanted`. */
    const Settings *next;   /* The settings that resources must be allocated for, or NULL. */
    AllocationResult allocation;
    GPtrArray *victims;
} MachineContext;

/* A `find` function looks up inputs and reports blockers. A `claim` function writes a claim into
 * the status, and is called only when the reconciler may act. */

/* machine.c */
MachineCache *machine_cache_of(Task *task);
MachineJob *machine_new_job(MachineContext *machine, PowerStep step);

/* power.c */
void machine_take_power_step(MachineContext *machine, gboolean deleting);

/* inputs.c */
void machine_link(const Vm *vm, Links *links);
char *machine_domain_target(const char *uuid);
void machine_find_inputs(MachineContext *machine);
/* Records the current summary as a blocker, and sets `condition`, if not NULL, to False. */
void machine_set_blocker(MachineContext *machine, const char *condition);
/* Like machine_set_blocker, for a blocker that also forces a running VM to stop. */
void machine_set_eviction(MachineContext *machine);

/* devices.c */
void machine_link_devices(const Vm *vm, Links *links);
void machine_find_devices(MachineContext *machine);
void machine_claim_devices(MachineContext *machine);
DeviceClaim *machine_new_device_claim(const MachineContext *machine, const Volume *device,
                                      unsigned index);
/* Claims a device for hotplug into a running VM. Returns the device's index on the bus. */
unsigned machine_claim_plugged_device(MachineContext *machine, const Volume *device);

/* files.c */
GStrv machine_list_needed_files(const MachineContext *machine);
void machine_collect_file_check(MachineContext *machine, const MachineJob *job);
void machine_sync_files(MachineContext *machine);
gboolean machine_has_lost_file(const Vm *vm);
/* Returns whether the last job verified the files that a restart needs, and requests that check if
 * it did not run. Always TRUE if the VM is not running, or has already been asked to stop. */
gboolean machine_may_be_stopped(MachineContext *machine);
void machine_report_lost_file(MachineContext *machine);

/* address.c */
void machine_link_address(const Vm *vm, Links *links);
char *machine_mac_target(const char *mac);
void machine_find_address(MachineContext *machine);
/* A running VM claims the VirtualMachineIPAddress only if it is already using that address. */
void machine_claim_named_address(MachineContext *machine);
/* Claims the IP address for a start, and the MAC address at the first start. */
gboolean machine_claim_address(MachineContext *machine);

/* attachments.c */
void machine_sync_attachments(MachineContext *machine);
void machine_claim_attachments(MachineContext *machine);
void machine_plan_attachments(const MachineContext *machine, MachinePlan *plan);
/* Starts a job to plug or unplug one device, if any is pending. */
void machine_plug_next(MachineContext *machine);
void machine_end_plug(MachineContext *machine, const MachineJob *job, const GError *error);

/* classes.c */
void machine_find_class(MachineContext *machine);
void machine_find_priority(MachineContext *machine);
void machine_check_placement(MachineContext *machine);

/* change.c */
void machine_find_change(MachineContext *machine);
/* Begins the live change or the restart. The VM must already hold the resources for `next`. */
void machine_apply_change(MachineContext *machine);
/* Returns FALSE if the job must be retried. */
gboolean machine_end_resize(MachineContext *machine, const MachineJob *job, const GError *error);
gboolean machine_restarts_automatically(const MachineContext *machine);
/* Returns run.settings, or the spec's settings if there are none. */
const Settings *machine_current_settings(const MachineContext *machine);
MachinePlan *machine_build_plan(const MachineContext *machine, const Settings *settings,
                                const GPtrArray *devices);

/* autoscale.c */
gboolean machine_is_autoscaled(const MachineContext *machine);
gboolean machine_cpu_sample_is_due(MachineContext *machine);
/* Returns the current percentage of the core fraction Auto, or 0. */
unsigned machine_autoscale(MachineContext *machine);

/* resources.c */
AllocationResult machine_check_allocation(const MachineContext *machine, const Settings *settings);
void machine_find_resources(MachineContext *machine);
void machine_release_resources(MachineContext *machine);
/* Returns whether the VM holds the resources for `next`. If it must wait, it joins the queue. */
gboolean machine_claim_resources(MachineContext *machine);
void machine_release_start_slot(MachineContext *machine);

/* preempt.c */
void machine_link_preemption(const Vm *vm, Links *links);
void machine_find_preemptor(MachineContext *machine);
gboolean machine_find_victims(MachineContext *machine);
void machine_claim_victims(MachineContext *machine);

/* gpus.c */
void machine_link_gpus(const Vm *vm, Links *links);
void machine_find_gpus(MachineContext *machine);
/* Plans as if the VMs in `victims`, which may be NULL, held no GPUs. */
GpuPlan machine_plan_gpus(const MachineContext *machine, GPtrArray *victims);
unsigned machine_count_missing_gpus(const MachineContext *machine);
/* Claims all of the GPUs or none. Returns whether the VM holds those that its next start needs. */
gboolean machine_claim_gpus(MachineContext *machine);
/* Returns the PCI addresses in `addresses` that are not quarantined. */
GStrv machine_returnable_gpus(const MachineContext *machine, const TextList *addresses);

/* gpu_status.c */
void machine_report_gpus(MachineContext *machine);
void machine_report_lost_gpus(MachineContext *machine);
void machine_record_gpu_warnings(MachineContext *machine);

/* run.c */
void machine_begin_run(MachineContext *machine);
void machine_sync_domain(MachineContext *machine);
PowerOverride machine_power_override(const MachineContext *machine);
void machine_set_power_override(MachineContext *machine, PowerOverride override);
gboolean machine_wants_on(const MachineContext *machine);
/* Returns whether a run is recorded in the status, or the domain is not off. */
gboolean machine_is_active(const MachineContext *machine);
/* Returns whether the VM last ran in an earlier host boot. FALSE if it never ran. */
gboolean machine_last_ran_before_boot(const MachineContext *machine);
gboolean machine_is_asked_to_stop(const MachineContext *machine);
/* Like machine_is_asked_to_stop, but also TRUE if the guest has panicked. */
gboolean machine_is_stopping(const MachineContext *machine);
/* Requests a graceful shutdown, after which the VM starts again as soon as it can. Check
 * machine_may_be_stopped first. */
void machine_request_restart(MachineContext *machine, const char *cause);
void machine_reset_failures(MachineContext *machine);

/* operation_progress.c */
/* Accepts a new operation only if `is_fresh`, meaning that the domain info is up to date. */
void machine_sync_operation(MachineContext *machine, gboolean is_fresh);
gboolean machine_is_forced(const MachineContext *machine);

/* drift.c */
void machine_check_drift(MachineContext *machine);
void machine_forget_definition(MachineContext *machine);
/* Call before changing the running domain, so that the change is not taken for an edit. */
void machine_forget_live_domain(MachineContext *machine);

/* status.c */
void machine_report(MachineContext *machine);
