#pragma once

/* What the files of the VirtualMachine reconciler share.
 *
 * The durable record is the status:
 *   macAddress, reservedAddress, machineType   settled before the first start
 *   firmware          the files that libvirt chose, which the NVRAM belongs to
 *   blockDeviceRefs   the disks that the machine has claimed
 *   gpus and more     its claims on PCI functions; see gpu_claims.h
 *   numaCells         where the memory of its run lies
 *   run               there from the intent to start until the domain is seen to be off
 *   lastStop          how the last run ended */

#include "agent/gpu_plan.h"
#include "agent/reconcile.h"
#include "vm/power.h"

typedef struct {
    gboolean known; /* `facts` have been read at some time. */
    gboolean stale; /* The domain may have changed since. */
    gboolean killed;
    DomainFacts facts;
    Backoff start_backoff; /* Apart from the task's, so that it never delays a stop. */
    Backoff address_backoff;
    Backoff button_backoff;
} MachineMemory;

typedef struct {
    Pass *pass;
    json_t *status;
    MachineMemory *memory;

    /* What a start needs. */
    json_t *vm_class;
    json_t *devices; /* NULL unless all of them can be used. */
    GBytes *userdata;
    gboolean keeps_seed;
    GpuPlan gpus;
    gboolean awaits_gpus; /* They cannot be claimed just now. */
    json_t *obstacle;     /* The summary of the first thing that is missing, or NULL. */
} MachinePass;

/* machine_inputs.c */
void machine_link(const json_t *vm, Links *links);
char *machine_domain_target(const char *uuid);
char *machine_mac_target(const char *mac);
void machine_find_inputs(MachinePass *machine);
void machine_claim_devices(MachinePass *machine);
gboolean machine_claim_address(MachinePass *machine);

/* The status's summary has just been set to the obstacle. `condition` may be NULL. */
void machine_note_obstacle(MachinePass *machine, const char *condition);

/* NULL while the class or a device is missing. */
MachinePlan *machine_wanted_plan(const MachinePass *machine);

/* Whether the domain runs with other settings than the spec's. */
gboolean machine_is_outdated(const MachinePass *machine);

/* Whether a change that takes a restart needs no approval. */
gboolean machine_restarts_unasked(const MachinePass *machine);

/* machine_gpus.c */
void machine_link_gpus(const json_t *vm, Links *links);
void machine_find_gpus(MachinePass *machine);

/* All at once or none. Returns whether it now holds what its next start needs. */
gboolean machine_claim_gpus(MachinePass *machine);

/* Those of the addresses that are not set aside. */
GStrv machine_returnable_gpus(const MachinePass *machine, const json_t *addresses);

/* machine_gpu_status.c */
void machine_report_gpus(MachinePass *machine);
void machine_report_lost_gpus(MachinePass *machine);

/* Makes Events of the conditions that warn. */
void machine_warn_of_gpus(MachinePass *machine);

/* machine_run.c: the record of runs. */
void machine_begin_run(MachinePass *machine);
void machine_follow_domain(MachinePass *machine);
gboolean machine_is_stopped_by_hand(const MachinePass *machine);

/* machine_status.c */
void machine_report(MachinePass *machine);
