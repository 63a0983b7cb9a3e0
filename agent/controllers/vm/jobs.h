#pragma once

#include "agent/runtime/work_queue.h"
#include "gpu/inventory.h"
#include "gpu/vfio.h"
#include "net/network.h"
#include "vm/libvirt/domain.h"
#include "vm/power.h"

/* A power step for a worker. Each but POWER_REMOVE ends with a look at the domain, and POWER_WAIT
 * is only that. It owns its members, but for `uri` and `network`. */
typedef struct {
    PowerStep step;
    const char *uri;
    const Network *network;
    char *uuid;
    char *domain_name;
    char *dir;
    char *mac;
    char *address; /* On the NAT network. If it is NULL, the guest is asked for its own. */

    gboolean measures;
    gboolean guest_agent_is_new;
    VfioBinding *binding; /* NULL unless the step moves GPUs. */
    GStrv returnable;

    MachinePlan *plan;  /* To start with, to resize to, or with the disk to plug or unplug. */
    json_t *attachment; /* That disk's. Only the main thread reads it. */
    json_t *settings;   /* Those that a resize leads to. */

    /* For POWER_START. */
    char *host_name;
    GBytes *userdata;
    gboolean keeps_seed;
    GPtrArray *functions; /* To take from the host. They are the inventory's. */
    GpuInventory *inventory;

    GStrv needed_files;    /* For POWER_WAIT: those to look for, or NULL. */
    const char *lost_file; /* The first of them that is gone. */

    gboolean observed;
    DomainInfo info;
} MachineJob;

/* Takes over `job`. */
void machine_job_start(Task *task, MachineJob *job);
