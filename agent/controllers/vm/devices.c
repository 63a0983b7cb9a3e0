/* Finds and claims the disks and images in a VM's spec. */
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/vm/context.h"
#include "model/block_devices.h"
#include "vm/xml/disk.h"

void machine_link_devices(const Vm *vm, Links *links)
{
    list_foreach (reference, &vm->spec.block_device_refs) {
        g_autofree char *key =
            object_key_for(reference->kind->id, object_namespace(vm), reference->name);
        links_add(links, LINK_FOLLOWS, disk_reading_target(key));
    }
    list_foreach (claim, &vm->status.block_device_refs)
        links_add(links, LINK_HOLDS,
                  object_key_for(claim->kind->id, object_namespace(vm), claim->name));
}

static const Volume *find_device(MachineContext *machine, const BlockDeviceRef *reference)
{
    ReconcileContext *ctx = machine->ctx;
    KindId kind = reference->kind->id;
    const Volume *device = as_volume(reconcile_find(ctx, kind, reference->name));
    const DeviceClaim *claim =
        vm_find_device_claim(machine->status, reference->kind, reference->name);
    if (!condition_is_true(device, "Ready") || (object_is_deleting(device) && !claim)) {
        reconcile_wait_for(ctx, REASON_BLOCK_DEVICES_NOT_READY, kind, reference->name);
        return NULL;
    }

    const char *attachment = OR_EMPTY(claim)->virtual_machine_block_device_attachment_name;
    const Object *other_user = attachment ? reconcile_find(ctx, KIND_ATTACHMENT, attachment)
                               : kind == KIND_DISK && !claim
                                   ? disk_find_other_user(ctx->runtime, device, as_vm(ctx->stored))
                                   : NULL;
    const Volume *reader = claim && typed_is_set(&machine->status->run)
                               ? NULL
                               : disk_find_reader(ctx->runtime, device);
    if (!other_user && !reader)
        return device;
    g_autofree char *label = object_label(device);
    g_autofree char *other = object_label(other_user ? other_user : as_object(reader));
    if (other_user)
        status_report(machine->vm, REASON_DISK_IN_USE,
                      "Detach the disk from its current user, or name another disk.",
                      "%s belongs to %s", label, other);
    else
        status_report(machine->vm, REASON_DISK_BEING_COPIED, NULL, "%s is being copied to %s",
                      label, other);
    return NULL;
}

static void find_devices(MachineContext *machine)
{
    g_autoptr(GPtrArray) devices = object_array_new();
    list_foreach (reference, &machine->vm->spec.block_device_refs) {
        const Volume *device = find_device(machine, reference);
        if (!device) {
            machine_set_blocker(machine, "BlockDevicesReady");
            return;
        }
        g_ptr_array_add(devices, object_ref(device));
    }
    machine->devices = g_steal_pointer(&devices);
    condition_set(machine->vm, "BlockDevicesReady", TRUE, "BlockDevicesReady", NULL);
}

static const char *size_of(const Volume *device)
{
    return device->status.capacity ? device->status.capacity : device->status.size.unpacked;
}

static void update_claim_sizes(MachineContext *machine)
{
    list_foreach (claim, &machine->status->block_device_refs) {
        const Volume *device =
            as_volume(reconcile_find(machine->ctx, claim->kind->id, claim->name));
        if (device && size_of(device))
            text_set(&claim->size, size_of(device));
    }
}

void machine_find_devices(MachineContext *machine)
{
    find_devices(machine);
    update_claim_sizes(machine);
}

DeviceClaim *machine_new_device_claim(const MachineContext *machine, const Volume *device,
                                      unsigned index)
{
    g_autofree char *target = disk_xml_target(index);
    g_autofree char *serial =
        plan_disk_serial(plan_device_uid(machine->status, object_uid(device)));
    return typed_dup(&(DeviceClaim){
        .kind = device->kind,
        .name = object_name(device),
        .size = size_of(device),
        .target = target,
        .serial = serial,
        .attached = TRUE,
    });
}

static void set_claims(VmStatus *status, const DeviceClaimList *claims)
{
    typed_set(&status->block_device_refs, claims);
    status->has_block_device_refs = TRUE;
}

unsigned machine_claim_plugged_device(MachineContext *machine, const Volume *device)
{
    DeviceClaimList *claims = &machine->status->block_device_refs;
    unsigned index = 0;
    /* The claims of attachments come last. */
    list_foreach (claim, claims) {
        if (claim->virtual_machine_block_device_attachment_name)
            break;
        if (claim->kind == device->kind && g_strcmp0(claim->name, object_name(device)) == 0)
            return index;
        index++;
    }
    g_autoptr(DeviceClaim) added = machine_new_device_claim(machine, device, index);
    added->hotplugged = TRUE;
    list_insert(claims, index, added);
    machine->status->has_block_device_refs = TRUE;
    return index;
}

/* Claims all of the devices or none, so that two VMs cannot deadlock on each other's disks. */
void machine_claim_devices(MachineContext *machine)
{
    g_auto(DeviceClaimList) claims = { 0 };
    for (guint i = 0; machine->devices && i < machine->devices->len; i++) {
        g_autoptr(DeviceClaim) claim =
            machine_new_device_claim(machine, machine->devices->pdata[i], i);
        list_append(&claims, claim);
    }
    list_foreach (claim, &machine->status->block_device_refs)
        if (claim->virtual_machine_block_device_attachment_name ||
            (!machine->devices && vm_spec_has_device(machine->vm, claim->kind, claim->name)))
            list_append(&claims, claim);
    set_claims(machine->status, &claims);
}
