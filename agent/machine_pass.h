#pragma once

/* What the files of the VirtualMachine reconciler share.
 *
 * The durable record is the status:
 *   macAddress, reservedAddress, machineType   settled before the first start
 *   firmware          the files that libvirt chose, which the NVRAM belongs to
 *   blockDeviceRefs   the disks that the machine has claimed
 *   run               there from the intent to start until the domain is seen to be off
 *   lastStop          how the last run ended */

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
    json_t *obstacle; /* The summary of the first thing that is missing, or NULL. */
} MachinePass;

/* machine_inputs.c */
void machine_link(const json_t *vm, Links *links);
char *machine_domain_target(const char *uuid);
char *machine_mac_target(const char *mac);
void machine_find_inputs(MachinePass *machine);
void machine_claim_devices(MachinePass *machine);
gboolean machine_claim_address(MachinePass *machine);

/* NULL while the class or a device is missing. */
MachinePlan *machine_wanted_plan(const MachinePass *machine);

/* Whether the domain runs with other settings than the spec's. */
gboolean machine_is_outdated(const MachinePass *machine);

/* machine_run.c: the record of runs. */
void machine_begin_run(MachinePass *machine);
void machine_follow_domain(MachinePass *machine);
gboolean machine_is_stopped_by_hand(const MachinePass *machine);

/* machine_status.c */
void machine_report(MachinePass *machine);
