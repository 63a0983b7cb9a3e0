/* The worker jobs of the VirtualMachine reconciler, which call libvirt and the devices. */
#pragma once

#include "agent/controllers/vm/devices/devices.h"
#include "agent/controllers/vm/machine.h"

/* A power step for a worker. Every step except POWER_REMOVE ends by refreshing `info`, and
 * POWER_WAIT is just a refresh. The job owns its members, except `driver`. */
typedef struct {
    PowerStep step;
    const Driver *driver;
    char *uuid;
    char *domain_name;
    char *dir;
    char *lookup_mac; /* The NIC whose address has to be looked up, or NULL. */
    gboolean measures_cpu;
    gboolean guest_agent_is_new;

    DeviceStepData devices;
    MachinePlan *plan;      /* The target of a start or resize, or the disk to plug or unplug. */
    Attachment *attachment; /* The attachment of that disk. Only the main thread reads it. */
    Settings *settings;     /* The settings after a resize. */

    GStrv needed_files;    /* For POWER_WAIT: the paths to check, or NULL. */
    const char *lost_file; /* The first of those paths that is missing. */

    gboolean observed; /* `info` is valid. */
    DomainInfo info;
} MachineJob;

MachineJob *machine_new_job(Machine *machine, PowerStep step);

/* Takes ownership of `job`. */
void machine_job_start(Task *task, MachineJob *job);
