/* The table of a VM's kinds of devices. Each function calls the operation of the same name on every
 * kind; see device.h. */
#pragma once

#include "agent/controllers/vm/devices/device.h"

/* The first kind's blocker is the one reported. Devices are released in the reverse order. */
typedef enum {
    DEVICE_SEED,
    DEVICE_DISK,
    DEVICE_NIC,
    DEVICE_HOSTDEV,
    DEVICE_KIND_COUNT,
} DeviceKind;

typedef struct {
    Device of[DEVICE_KIND_COUNT];
    DeviceKind first_blocked; /* DEVICE_KIND_COUNT if no kind has a blocker. */
} Devices;

void devices_link(const Vm *vm, Links *links);
void devices_compare(const Runtime *runtime, const Vm *vm, SettingsChange *change);

/* Fills `devices`, each kind from `common`. */
Blocker *devices_resolve(Devices *devices, const Device *common);
void devices_clear(Devices *devices);

ClaimFlags devices_claim(Devices *devices);
Blocker *devices_claim_for_start(Devices *devices);
void devices_plan(Devices *devices, MachinePlan *plan);
void devices_list_files(const Devices *devices, GStrvBuilder *paths);
void devices_report(const Devices *devices);

/* What each kind's `begin_step` has returned. It stays zeroed in the other steps. */
typedef struct {
    gpointer of[DEVICE_KIND_COUNT];
    gboolean binds_vfio;
} DeviceStepData;

DeviceStepData devices_begin_step(Devices *devices, PowerStep step);
/* Both stop at the first error. */
gboolean devices_prepare(const DeviceStepData *data, const DeviceStep *step, GError **error);
gboolean devices_release(const DeviceStepData *data, const DeviceStep *step, GError **error);
void devices_end_step(ReconcileContext *ctx, const DeviceStepData *data, PowerStep step,
                      const GError *error);
void devices_free_step(DeviceStepData *data);

void devices_check_outgoing(const Vm *vm, MigrationBlockerList *blockers);
void devices_keep_status(VmStatus *kept, const VmStatus *offered, gboolean live);
void devices_check_incoming(IncomingVm *incoming);
