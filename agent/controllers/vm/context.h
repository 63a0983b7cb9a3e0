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
    gboolean known; /* `facts` have been read at some time. */
    gboolean stale; /* The domain may have changed since. */
    DomainNews news;
    DomainFacts facts;
    CpuUse use;
    gint64 lease_before_run_s;
    gboolean ended_early;
    Backoff start_backoff; /* Apart from the task's, so that it never delays a stop. */
    Backoff address_backoff;
    Backoff button_backoff;
    Backoff resume_backoff;
    Backoff plug_backoff;
} MachineMemory;

typedef struct {
    Pass *pass;
    json_t *status;
    MachineMemory *memory;

    /* What a start needs. */
    json_t *vm_class;
    gboolean has_allowed_size;
    json_t *devices;       /* NULL unless all of them can be used. */
    json_t *named_address; /* The VirtualMachineIPAddress, if it names one and can have it. */
    GBytes *userdata;
    gboolean keeps_seed;
    json_t *obstacle; /* The summary of the first thing that is missing, or NULL. */
    json_t *eviction; /* The summary of what it has to stop for, or NULL. */

    gboolean has_checked_files; /* By the job that has just ended. */
    gboolean needs_file_check;

    json_t *gpu_classes;
    GpuHost *gpu_host;
    GpuPlan gpus;
    gboolean awaits_gpus; /* They cannot be claimed just now. */
    gboolean lacks_only_gpus;
    gboolean yields_gpus;

    json_t *asked;         /* The spec's settings, or for want of room its last size. */
    const json_t *wanted;  /* The same, or NULL while its class does not allow them. */
    SettingsChange change; /* From those of its run. */
    const json_t *next;    /* The settings that it needs room for now, or NULL. */
    RoomAnswer room;
    GPtrArray *victims;
} MachinePass;

/* A `find` function looks, and reports obstacles. A `claim` function writes a claim into the
 * status, and is called only when the machine may act. */

/* machine.c */
MachineMemory *machine_memory_of(Task *task);
MachineJob *machine_new_job(MachinePass *machine, PowerStep step);

/* power.c */
void machine_take_power_step(MachinePass *machine, gboolean deleting);

/* inputs.c */
void machine_link(const json_t *vm, Links *links);
char *machine_domain_target(const char *uuid);
void machine_find_inputs(MachinePass *machine);
/* The status's summary has just been set to the obstacle. `condition` may be NULL. */
void machine_note_obstacle(MachinePass *machine, const char *condition);
/* The same, for one that a running machine has to stop for. */
void machine_note_eviction(MachinePass *machine);

/* devices.c */
void machine_link_devices(const json_t *vm, Links *links);
void machine_find_devices(MachinePass *machine);
void machine_claim_devices(MachinePass *machine);
json_t *machine_new_device_claim(const MachinePass *machine, const json_t *device, size_t index);
/* For a running machine. Returns the device's place on the bus. */
unsigned machine_claim_plugged_device(MachinePass *machine, const json_t *device);

/* files.c */
GStrv machine_list_needed_files(const MachinePass *machine);
void machine_take_file_check(MachinePass *machine, const MachineJob *job);
void machine_follow_files(MachinePass *machine);
gboolean machine_has_lost_file(const json_t *status);
/* Whether the files of its next start have just been seen. If nobody has looked, a job will. */
gboolean machine_may_be_stopped(MachinePass *machine);
void machine_report_lost_file(MachinePass *machine);

/* address.c */
void machine_link_address(const json_t *vm, Links *links);
char *machine_mac_target(const char *mac);
void machine_find_address(MachinePass *machine);
/* A running machine takes the object only if that has the address that it runs with. */
void machine_claim_named_address(MachinePass *machine);
/* For a start: the address, and at the first one the MAC. */
gboolean machine_claim_address(MachinePass *machine);

/* attachments.c */
void machine_follow_attachments(MachinePass *machine);
void machine_claim_attachments(MachinePass *machine);
void machine_plan_attachments(const MachinePass *machine, MachinePlan *plan);
/* Begins to plug or unplug one device, if there is one. */
void machine_plug_next(MachinePass *machine);
void machine_end_plug(MachinePass *machine, const MachineJob *job, const GError *error);

/* classes.c */
void machine_find_class(MachinePass *machine);
void machine_find_priority(MachinePass *machine);
void machine_find_place(MachinePass *machine);

/* change.c */
void machine_find_change(MachinePass *machine);
/* Once it has the room for `next`: begins the live change, or the restart. */
void machine_make_change(MachinePass *machine);
/* Returns FALSE if the job is to be tried again. */
gboolean machine_end_resize(MachinePass *machine, const MachineJob *job, const GError *error);
gboolean machine_restarts_unasked(const MachinePass *machine);
/* Those of its run, or for want of them the spec's. */
const json_t *machine_present_settings(const MachinePass *machine);
MachinePlan *machine_make_plan(const MachinePass *machine, const json_t *settings,
                               const json_t *devices);

/* autoscale.c */
gboolean machine_is_autoscaled(const MachinePass *machine);
gboolean machine_is_due_for_measure(MachinePass *machine);
/* The percentage that Auto stands for now, or 0. */
unsigned machine_autoscale(MachinePass *machine);

/* resources.c */
RoomAnswer machine_ask_for_room(const MachinePass *machine, const json_t *settings);
void machine_find_room(MachinePass *machine);
void machine_release_room(MachinePass *machine);
/* Returns whether it now holds the room for `next`. If not, it waits in the queue. */
gboolean machine_claim_room(MachinePass *machine);
void machine_end_turn(MachinePass *machine);

/* preempt.c */
void machine_link_preemption(const json_t *vm, Links *links);
void machine_find_preemptor(MachinePass *machine);
gboolean machine_find_victims(MachinePass *machine);
void machine_claim_victims(MachinePass *machine);

/* gpus.c */
void machine_link_gpus(const json_t *vm, Links *links);
void machine_find_gpus(MachinePass *machine);
/* As if the machines in `gone`, which may be NULL, held none. */
GpuPlan machine_plan_gpus(const MachinePass *machine, GPtrArray *gone);
unsigned machine_count_missing_gpus(const MachinePass *machine);
/* All at once or none. Returns whether it now holds what its next start needs. */
gboolean machine_claim_gpus(MachinePass *machine);
/* Those of the addresses that are not set aside. */
GStrv machine_returnable_gpus(const MachinePass *machine, const json_t *addresses);

/* gpu_status.c */
void machine_report_gpus(MachinePass *machine);
void machine_report_lost_gpus(MachinePass *machine);
/* Makes Events of the conditions that warn. */
void machine_warn_of_gpus(MachinePass *machine);

/* run.c */
void machine_begin_run(MachinePass *machine);
void machine_follow_domain(MachinePass *machine);
RunPolicy machine_run_policy(const MachinePass *machine);
Hold machine_hold(const MachinePass *machine);
void machine_set_hold(MachinePass *machine, Hold hold);
gboolean machine_wants_on(const MachinePass *machine);
gboolean machine_is_in_a_run(const MachinePass *machine);
/* Whether its last run ended with the host's reboot, or before it. FALSE if it has had none. */
gboolean machine_last_ran_before_boot(const MachinePass *machine);
gboolean machine_is_asked_to_stop(const MachinePass *machine);
/* The same, or its guest has panicked. */
gboolean machine_is_stopping(const MachinePass *machine);
/* Has the run end in good order, and another follow when it can. See machine_may_be_stopped. */
void machine_yield(MachinePass *machine, const char *cause);
void machine_forget_failures(MachinePass *machine);

/* operation_progress.c */
/* It takes a new one only while the facts are fresh. */
void machine_follow_operation(MachinePass *machine, gboolean is_fresh);
gboolean machine_is_forced(const MachinePass *machine);

/* drift.c */
void machine_check_drift(MachinePass *machine);
void machine_forget_definition(MachinePass *machine);

/* status.c */
void machine_report(MachinePass *machine);
