/* The operations that each kind of a VM's devices implements. See devices.h for their callers. */
#pragma once

#include "agent/host/driver.h"
#include "agent/runtime/reconcile.h"
#include "model/migration_blockers.h"
#include "vm/power.h"

/* A VM's devices of one kind, during one reconcile. */
typedef struct {
    ReconcileContext *ctx;
    Vm *vm; /* ctx->vm, and its status. */
    VmStatus *status;
    const DomainInfo *info; /* As last read, or empty unless `has_info`. */
    gboolean has_info;
    gboolean is_active;       /* A run is recorded, or the domain is not off. */
    gboolean is_removed;      /* The VM is being deleted, and nothing blocks that. */
    const Settings *settings; /* Those of the next start. */
    gboolean needs_restart;   /* To get those settings. */
    gboolean restarts_automatically;
    const Vm *preemptor; /* The VM that this one makes way for, or NULL. */
    gpointer state;      /* Private to the kind. It starts zeroed. */
} Device;

typedef enum {
    CLAIM_HELD = 0,
    CLAIM_PENDING = 1 << 0,        /* The VM does not yet hold what its next start needs. */
    CLAIM_NEEDS_UNDEFINE = 1 << 1, /* The domain's definition names what is to be released. */
} ClaimFlags;

/* A power step, as a worker sees it. */
typedef struct {
    PowerStep step;
    const Driver *driver;
    virConnect *connection;
    const char *dir;
    const MachinePlan *plan; /* NULL unless the step is POWER_START. */
} DeviceStep;

/* A VM that a peer offers to this host. */
typedef struct IncomingVm IncomingVm;
struct IncomingVm {
    const Runtime *runtime;
    const PeerOffer *offer;
    const GPtrArray *offered; /* The offer's objects. */
    const Vm *vm;             /* As this host would store it. */
    MachinePlan *plan;
    MigrationBlockerList *blockers;
    /* Returns the object that the name will refer to once the VM is on this host, or NULL. */
    const Object *(*find)(const IncomingVm *incoming, KindId kind, const char *name);
    gconstpointer data;
    gboolean has_other_devices; /* The running domain cannot be matched with the plan. */
};

/* Any member may be NULL or 0. Only `prepare` and `release` run on a worker. */
typedef struct {
    size_t state_size;
    void (*clear_state)(gpointer state);

    void (*link)(const Vm *vm, Links *links);
    /* Adds the changes that the VM's settings do not show. `vm` is running. */
    void (*compare)(const Runtime *runtime, const Vm *vm, SettingsChange *change);

    /* Looks up what the next start needs, and sets the device's conditions. It claims nothing, and
     * runs in every reconcile before the operations below. Returns the blocker, or NULL. */
    Blocker *(*resolve)(Device *device);
    /* Writes and drops claims in the status. Called only when the reconciler may act. */
    ClaimFlags (*claim)(Device *device);
    /* Claims what must not be held by a VM that only waits. The VM starts if it returns NULL. */
    Blocker *(*claim_for_start)(Device *device);
    /* Adds the devices to the plan of a start. */
    void (*plan)(Device *device, MachinePlan *plan);
    /* Adds the files without which the VM could not start again. */
    void (*list_files)(const Device *device, GStrvBuilder *paths);
    /* Adds to the status of a VM whose domain has been reported. */
    void (*report)(const Device *device);

    /* Called for POWER_START, POWER_RETURN_GPUS and POWER_REMOVE, before the commit. Returns the
     * data for the operations below, or NULL to skip them in this step. */
    gpointer (*begin_step)(Device *device, PowerStep step);
    /* Called before the domain is defined and started. It may run twice. */
    gboolean (*prepare)(gpointer data, const DeviceStep *step, GError **error);
    /* Called after a failed start, and after the other steps have undefined the domain. */
    gboolean (*release)(gpointer data, const DeviceStep *step, GError **error);
    void (*end_step)(ReconcileContext *ctx, gpointer data, PowerStep step, const GError *error);
    GDestroyNotify free_step;
    gboolean binds_vfio; /* Its steps run in POOL_GPU. */

    /* Adds the reasons why the VM cannot leave this host. */
    void (*check_outgoing)(const Vm *vm, MigrationBlockerList *blockers);
    /* Copies the status fields that move with the VM. Each of them has to be validated in
     * agent/migration/target/check_offer.c. */
    void (*keep_status)(VmStatus *kept, const VmStatus *offered, gboolean live);
    /* Adds the reasons why this host cannot take the VM, and adds the devices to the plan. */
    void (*check_incoming)(IncomingVm *incoming);
} DeviceOps;
