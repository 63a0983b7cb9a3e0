#include "agent/controllers.h"

#include "agent/controllers/classes/reconcilers.h"
#include "agent/controllers/group/group.h"
#include "agent/controllers/instance/update.h"
#include "agent/controllers/network/address.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/vm/reconcilers.h"
#include "agent/migration/controller.h"
#include "agent/migration/lock.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/request.h"

static const Reconciler *const reconcilers[KIND_COUNT] = {
    [KIND_INSTANCE_CLASS] = &instance_class_reconciler,
    [KIND_INSTANCE] = &instance_reconciler,
    [KIND_VM] = &machine_reconciler,
    [KIND_DISK] = &disk_reconciler,
    [KIND_IMAGE] = &image_reconciler,
    [KIND_CLUSTER_IMAGE] = &image_reconciler,
    [KIND_VM_CLASS] = &vm_class_reconciler,
    [KIND_SECRET] = &secret_reconciler,
    [KIND_STORAGE_CLASS] = &storage_class_reconciler,
    [KIND_GPU_CLASS] = &gpu_class_reconciler,
    [KIND_GPU_QUARANTINE] = &gpu_quarantine_reconciler,
    [KIND_HOST] = &host_reconciler,
    [KIND_VM_OPERATION] = &operation_reconciler,
    [KIND_PRIORITY_CLASS] = &priority_class_reconciler,
    [KIND_ATTACHMENT] = &attachment_reconciler,
    [KIND_DISK_SNAPSHOT] = &snapshot_reconciler,
    [KIND_VM_ADDRESS] = &address_reconciler,
    [KIND_PEER] = &peer_reconciler,
    [KIND_MIGRATION] = &migration_reconciler,
    [KIND_INSTANCE_GROUP] = &group_reconciler,
};

static const Reconciler *find_reconciler(const Object *object)
{
    static const Reconciler passive = { 0 };
    if (migration_is_operation(object))
        return &migration_operation_reconciler;
    const Reconciler *reconciler = reconcilers[object_kind(object)->id];
    return reconciler ? reconciler : &passive;
}

const Controllers agent_controllers = {
    .reconciler_of = find_reconciler,
    .report_locked = migration_report_locked,
    .add_status = {
        [KIND_VM] = migration_report_machine,
        [KIND_HOST] = migration_report_host,
    },
};
