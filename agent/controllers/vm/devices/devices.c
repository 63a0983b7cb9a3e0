#include "agent/controllers/vm/devices/devices.h"

#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/devices/hostdev.h"
#include "agent/controllers/vm/devices/nic.h"
#include "agent/controllers/vm/devices/seed.h"

static const DeviceOps *const ops[DEVICE_KIND_COUNT] = {
    [DEVICE_SEED] = &seed_device_ops,
    [DEVICE_DISK] = &disk_device_ops,
    [DEVICE_NIC] = &nic_device_ops,
    [DEVICE_HOSTDEV] = &host_device_ops,
};

void devices_link(const Vm *vm, Links *links)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->link)
            ops[kind]->link(vm, links);
}

void devices_compare(const Runtime *runtime, const Vm *vm, SettingsChange *change)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->compare)
            ops[kind]->compare(runtime, vm, change);
}

Blocker *devices_resolve(Devices *devices, const Device *common)
{
    Blocker *first = NULL;
    devices->first_blocked = DEVICE_KIND_COUNT;
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        Device *device = &devices->of[kind];
        *device = *common;
        device->state = g_malloc0(ops[kind]->state_size);
        g_autoptr(Blocker) blocker = ops[kind]->resolve ? ops[kind]->resolve(device) : NULL;
        if (blocker && !first) {
            first = g_steal_pointer(&blocker);
            devices->first_blocked = kind;
        }
    }
    return first;
}

void devices_clear(Devices *devices)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        g_autofree gpointer state = g_steal_pointer(&devices->of[kind].state);
        if (state && ops[kind]->clear_state)
            ops[kind]->clear_state(state);
    }
}

ClaimFlags devices_claim(Devices *devices)
{
    ClaimFlags flags = CLAIM_HELD;
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->claim)
            flags |= ops[kind]->claim(&devices->of[kind]);
    return flags;
}

Blocker *devices_claim_for_start(Devices *devices)
{
    Blocker *blocker = NULL;
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT && !blocker; kind++)
        if (ops[kind]->claim_for_start)
            blocker = ops[kind]->claim_for_start(&devices->of[kind]);
    return blocker;
}

void devices_plan(Devices *devices, MachinePlan *plan)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->plan)
            ops[kind]->plan(&devices->of[kind], plan);
}

/* In reverse, so that a lost disk is named before a lost seed. */
void devices_list_files(const Devices *devices, GStrvBuilder *paths)
{
    for (DeviceKind kind = DEVICE_KIND_COUNT; kind-- > 0;)
        if (ops[kind]->list_files)
            ops[kind]->list_files(&devices->of[kind], paths);
}

void devices_report(const Devices *devices)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->report)
            ops[kind]->report(&devices->of[kind]);
}

DeviceStepData devices_begin_step(Devices *devices, PowerStep step)
{
    DeviceStepData data = { 0 };
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        if (ops[kind]->begin_step)
            data.of[kind] = ops[kind]->begin_step(&devices->of[kind], step);
        data.binds_vfio |= data.of[kind] && ops[kind]->binds_vfio;
    }
    return data;
}

static gboolean takes_part(const DeviceStepData *data, DeviceKind kind)
{
    return data->of[kind] || !ops[kind]->begin_step;
}

gboolean devices_prepare(const DeviceStepData *data, const DeviceStep *step, GError **error)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->prepare && takes_part(data, kind) &&
            !ops[kind]->prepare(data->of[kind], step, error))
            return FALSE;
    return TRUE;
}

gboolean devices_release(const DeviceStepData *data, const DeviceStep *step, GError **error)
{
    for (DeviceKind kind = DEVICE_KIND_COUNT; kind-- > 0;)
        if (ops[kind]->release && takes_part(data, kind) &&
            !ops[kind]->release(data->of[kind], step, error))
            return FALSE;
    return TRUE;
}

void devices_end_step(ReconcileContext *ctx, const DeviceStepData *data, PowerStep step,
                      const GError *error)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (data->of[kind] && ops[kind]->end_step)
            ops[kind]->end_step(ctx, data->of[kind], step, error);
}

void devices_free_step(DeviceStepData *data)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        g_clear_pointer(&data->of[kind], ops[kind]->free_step);
}

/* In reverse, so that GPUs are the reason in the Migratable condition. */
void devices_check_outgoing(const Vm *vm, MigrationBlockerList *blockers)
{
    for (DeviceKind kind = DEVICE_KIND_COUNT; kind-- > 0;)
        if (ops[kind]->check_outgoing)
            ops[kind]->check_outgoing(vm, blockers);
}

void devices_keep_status(VmStatus *kept, const VmStatus *offered, gboolean live)
{
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (ops[kind]->keep_status)
            ops[kind]->keep_status(kept, offered, live);
}

void devices_check_incoming(IncomingVm *incoming)
{
    for (DeviceKind kind = DEVICE_KIND_COUNT; kind-- > 0;)
        if (ops[kind]->check_incoming)
            ops[kind]->check_incoming(incoming);
}
