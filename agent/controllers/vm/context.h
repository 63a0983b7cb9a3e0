#pragma once

/* What the files of the VirtualMachine reconciler share.
 *
 * The durable record is the status:
 *   macAddress, machineType   settled before the first start
 *   reservedAddress and more  its claims on an address; see agent/controllers/network/address.h
 *   firmware            the files that libvirt chose, which the NVRAM belongs to
 *   blockDeviceRefs     the disks that the machine has claimed
 *   gpus and more       its claims on PCI functions; see agent/host/gpu_claims.h
 *   allocated and more  its claims on CPU and memory; see agent/host/allocator.h
 *   numaCells           where the memory of its run lies
 *   run                 there from the intent to start until the domain is seen to be off
 *   run.settings        what it runs with; see vm/settings.h
 *   run.lostFile        a file that its next start needs is gone
 *   firstUserDataDigest see model/userdata.h; until its first boot it is run.userDataDigest
 *   lastStop            how the last run ended
 *   hold, operation     what was asked for by hand
 *   deviceUIDs          for an image's UID here, the one that its serial came from on another host
 *   definition          a digest of the domain as the agent defined it */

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
} CpuUse;

typedef struct {
    gboolean has_info; /* `info` have been read at some time. */
    gboolean stale;    /* The domain may have changed since. */
    DomainEvents events;
    DomainInfo info;
    CpuUse use;
    gint64 lease_before_run_s;
    gboolean ended_early;
    Backoff start_backoff; /* Apart from the task's, so that it never delays a stop. */
    Backoff address_backoff;
    Backoff button_backoff;
    Backoff resume_backoff;
    Backoff plug_backoff;
} MachineCache;

typedef struct {
    ReconcileContext *ctx;
    json_t *status;
    MachineCache *cache;

    /* What a start needs. */
    json_t *vm_class;
    gboolean has_allowed_size;
    json_t *devices;       /* NULL unless all of them can be used. */
    json_t *named_address; /* The VirtualMachineIPAddress, if it names one and can have it. */
    GBytes *userdata;
    gboolean keeps_seed;
    json_t *blocker;  /* The summary of the first thing that is missing, or NULL. */
    json_t *eviction; /* The summary of what it has to stop for, or NULL. */

    gboolean has_checked_files; /* By the job that has just ended. */
    gboolean needs_file_check;

    json_t *gpu_classes;
    GpuHost *gpu_host;
    GpuPlan gpus;
    gboolean awaits_gpus; /* They cannot be claimed just now. */
    gboolean lacks_only_gpus;
    gboolean yields_gpus;

    json_t *requested;     /* The spec's settings, or for want of room its last size. */
    const json_t *wanted;  /* The same, or NULL while its class does not allow them. */
    SettingsChange change; /* From those of its run. */
    const json_t *next;    /* The settings that it needs room for now, or NULL. */
    AllocationResult allocation;
    GPtrArray *victims;
} MachineContext;

/* A `find` function looks, and reports obstacles. A `claim` function writes a claim into the
 * status, and is called only when the machine may act. */

/* machine.c */
MachineCache *machine_cache_of(Task *task);
MachineJob *machine_new_job(MachineContext *machine, PowerStep step);

/* power.c */
void machine_take_power_step(MachineContext *machine, gboolean deleting);

/* inputs.c */
void machine_link(const json_t *vm, Links *links);
char *machine_domain_target(const char *uuid);
void machine_find_inputs(MachineContext *machine);
/* The status's summary has just been set to the obstacle. `condition` may be NULL. */
void machine_set_blocker(MachineContext *machine, const char *condition);
/* The same, for one that a running machine has to stop for. */
void machine_set_eviction(MachineContext *machine);

/* devices.c */
void machine_link_devices(const json_t *vm, Links *links);
void machine_find_devices(MachineContext *machine);
void machine_claim_devices(MachineContext *machine);
json_t *machine_new_device_claim(const MachineContext *machine, const json_t *device, size_t index);
/* For a running machine. Returns the device's place on the bus. */
unsigned machine_claim_plugged_device(MachineContext *machine, const json_t *device);

/* files.c */
GStrv machine_list_needed_files(const MachineContext *machine);
void machine_collect_file_check(MachineContext *machine, const MachineJob *job);
void machine_sync_files(MachineContext *machine);
gboolean machine_has_lost_file(const json_t *status);
/* Whether the files of its next start have just been seen. If nobody has looked, a job will. */
gboolean machine_may_be_stopped(MachineContext *machine);
void machine_report_lost_file(MachineContext *machine);

/* address.c */
void machine_link_address(const json_t *vm, Links *links);
char *machine_mac_target(const char *mac);
void machine_find_address(MachineContext *machine);
/* A running machine takes the object only if that has the address that it runs with. */
void machine_claim_named_address(MachineContext *machine);
/* For a start: the address, and at the first one the MAC. */
gboolean machine_claim_address(MachineContext *machine);

/* attachments.c */
void machine_sync_attachments(MachineContext *machine);
void machine_claim_attachments(MachineContext *machine);
void machine_plan_attachments(const MachineContext *machine, MachinePlan *plan);
/* Begins to plug or unplug one device, if there is one. */
void machine_plug_next(MachineContext *machine);
void machine_end_plug(MachineContext *machine, const MachineJob *job, const GError *error);

/* classes.c */
void machine_find_class(MachineContext *machine);
void machine_find_priority(MachineContext *machine);
void machine_check_placement(MachineContext *machine);

/* change.c */
void machine_find_change(MachineContext *machine);
/* Once it has the room for `next`: begins the live change, or the restart. */
void machine_apply_change(MachineContext *machine);
/* Returns FALSE if the job is to be tried again. */
gboolean machine_end_resize(MachineContext *machine, const MachineJob *job, const GError *error);
gboolean machine_restarts_automatically(const MachineContext *machine);
/* Those of its run, or for want of them the spec's. */
const json_t *machine_current_settings(const MachineContext *machine);
MachinePlan *machine_make_plan(const MachineContext *machine, const json_t *settings,
                               const json_t *devices);

/* autoscale.c */
gboolean machine_is_autoscaled(const MachineContext *machine);
gboolean machine_cpu_sample_is_due(MachineContext *machine);
/* The percentage that Auto stands for now, or 0. */
unsigned machine_autoscale(MachineContext *machine);

/* resources.c */
AllocationResult machine_check_allocation(const MachineContext *machine, const json_t *settings);
void machine_find_resources(MachineContext *machine);
void machine_release_resources(MachineContext *machine);
/* Returns whether it now holds the room for `next`. If not, it waits in the queue. */
gboolean machine_claim_resources(MachineContext *machine);
void machine_release_start_slot(MachineContext *machine);

/* preempt.c */
void machine_link_preemption(const json_t *vm, Links *links);
void machine_find_preemptor(MachineContext *machine);
gboolean machine_find_victims(MachineContext *machine);
void machine_claim_victims(MachineContext *machine);

/* gpus.c */
void machine_link_gpus(const json_t *vm, Links *links);
void machine_find_gpus(MachineContext *machine);
/* As if the machines in `gone`, which may be NULL, held none. */
GpuPlan machine_plan_gpus(const MachineContext *machine, GPtrArray *gone);
unsigned machine_count_missing_gpus(const MachineContext *machine);
/* All at once or none. Returns whether it now holds what its next start needs. */
gboolean machine_claim_gpus(MachineContext *machine);
/* Those of the addresses that are not set aside. */
GStrv machine_returnable_gpus(const MachineContext *machine, const json_t *addresses);

/* gpu_status.c */
void machine_report_gpus(MachineContext *machine);
void machine_report_lost_gpus(MachineContext *machine);
/* Makes Events of the conditions that warn. */
void machine_warn_of_gpus(MachineContext *machine);

/* run.c */
void machine_begin_run(MachineContext *machine);
void machine_sync_domain(MachineContext *machine);
RunPolicy machine_run_policy(const MachineContext *machine);
PowerOverride machine_power_override(const MachineContext *machine);
void machine_set_power_override(MachineContext *machine, PowerOverride override);
gboolean machine_wants_on(const MachineContext *machine);
gboolean machine_is_in_a_run(const MachineContext *machine);
/* Whether its last run ended with the host's reboot, or before it. FALSE if it has had none. */
gboolean machine_last_ran_before_boot(const MachineContext *machine);
gboolean machine_is_asked_to_stop(const MachineContext *machine);
/* The same, or its guest has panicked. */
gboolean machine_is_stopping(const MachineContext *machine);
/* Has the run end in good order, and another follow when it can. See machine_may_be_stopped. */
void machine_request_restart(MachineContext *machine, const char *cause);
void machine_reset_failures(MachineContext *machine);

/* operation_progress.c */
/* It takes a new one only while the facts are fresh. */
void machine_sync_operation(MachineContext *machine, gboolean is_fresh);
gboolean machine_is_forced(const MachineContext *machine);

/* drift.c */
void machine_check_drift(MachineContext *machine);
void machine_forget_definition(MachineContext *machine);

/* status.c */
void machine_report(MachineContext *machine);
