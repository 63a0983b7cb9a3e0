/* The worker jobs of the VirtualMachine reconciler, which call libvirt and bind GPUs. */
#pragma once

#include "agent/runtime/work_queue.h"
#include "gpu/inventory.h"
#include "gpu/vfio.h"
#include "net/network.h"
#include "vm/libvirt/domain.h"
#include "vm/power.h"

/* A power step for a worker. Every step except POWER_REMOVE ends by refreshing `info`, and
 * POWER_WAIT is just a refresh. The job owns its members, except `uri` and `network`. */
typedef struct {
    PowerStep step;
    const char *uri;
    const Network *network;
    char *uuid;
    char *domain_name;
    char *dir;
    char *mac;
    char *address; /* On the NAT network. If NULL, the job looks up the guest's address. */

    gboolean measures_cpu;
    gboolean guest_agent_is_new;
    VfioBinding *binding; /* NULL unless the step binds or unbinds GPUs. */
    GStrv returnable_gpus;

    MachinePlan *plan;      /* The target of a start or resize, or the disk to plug or unplug. */
    Attachment *attachment; /* The attachment of that disk. Only the main thread reads it. */
    Settings *settings;     /* The settings after a resize. */

    /* For POWER_START. */
    char *host_name;
    GBytes *userdata;
    gboolean keeps_seed;
    GPtrArray *functions; /* The PCI functions to bind to VFIO, borrowed from `inventory`. */
    GpuInventory *inventory;

    GStrv needed_files;    /* For POWER_WAIT: the paths to check, or NULL. */
    const char *lost_file; /* The first of those paths that is missing. */

    gboolean observed; /* `info` is valid. */
    DomainInfo info;
} MachineJob;

/* Takes ownership of `job`. */
void machine_job_start(Task *task, MachineJob *job);
