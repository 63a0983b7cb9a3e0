/* Finds and claims the disks and images in a VM's spec. */
#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/vm/context.h"
#include "vm/xml/domain.h"

static char *device_key(const json_t *vm, const json_t *reference)
{
    return object_key_for(object_kind(reference)->id, object_namespace(vm),
                          json_text_at(reference, "name"));
}

void machine_link_devices(const json_t *vm, Links *links)
{
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(vm, "spec.blockDeviceRefs"), i, reference) {
        char *key = device_key(vm, reference);
        links_add(links, LINK_FOLLOWS, disk_reading_target(key));
        links_add(links, LINK_FOLLOWS, key);
    }
    json_array_foreach (json_at(vm, "status.blockDeviceRefs"), i, reference)
        links_add(links, LINK_HOLDS, device_key(vm, reference));
}

static json_t *find_device(MachineContext *machine, const json_t *reference)
{
    ReconcileContext *ctx = machine->ctx;
    KindId kind = object_kind(reference)->id;
    const char *name = json_text_at(reference, "name");
    json_t *device = reconcile_find(ctx, kind, name);
    json_t *claim = object_find_device(json_at(machine->status, "blockDeviceRefs"), reference);
    if (!condition_is_true(json_at(device, "status"), "Ready") ||
        (object_is_deleting(device) && !claim)) {
        reconcile_wait_for(ctx, "BlockDevicesNotReady", kind, name);
        return NULL;
    }

    const char *attachment = json_text_at(claim, CLAIM_ATTACHMENT);
    json_t *other_user = attachment ? reconcile_find(ctx, KIND_ATTACHMENT, attachment)
                         : kind == KIND_DISK && !claim
                             ? disk_find_other_user(ctx->agent, device, ctx->object)
                             : NULL;
    json_t *reader =
        claim && json_at(machine->status, "run") ? NULL : disk_find_reader(ctx->agent, device);
    if (!other_user && !reader)
        return device;
    g_autofree char *label = object_label(device);
    g_autofree char *other = object_label(other_user ? other_user : reader);
    if (other_user)
        status_report(machine->status, "Pending", "DiskInUse",
                      "Detach the disk from its current user, or name another disk.",
                      "%s belongs to %s", label, other);
    else
        status_report(machine->status, "Pending", "DiskBeingCopied", NULL,
                      "%s is being copied to %s", label, other);
    return NULL;
}

static void find_devices(MachineContext *machine)
{
    g_autoptr(json_t) devices = json_array();
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(machine->ctx->object, "spec.blockDeviceRefs"), i, reference) {
        if (json_array_append(devices, find_device(machine, reference)) != 0) {
            machine_set_blocker(machine, "BlockDevicesReady");
            return;
        }
    }
    machine->devices = g_steal_pointer(&devices);
    condition_set(machine->status, "BlockDevicesReady", TRUE, "BlockDevicesReady", NULL);
}

static json_t *size_of(const json_t *device)
{
    json_t *capacity = json_at(device, "status.capacity");
    return capacity ? capacity : json_at(device, "status.size.unpacked");
}

static void update_claim_sizes(MachineContext *machine)
{
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(machine->status, "blockDeviceRefs"), i, claim)
        json_object_set(claim, "size",
                        size_of(reconcile_find(machine->ctx, object_kind(claim)->id,
                                               json_text_at(claim, "name"))));
}

void machine_find_devices(MachineContext *machine)
{
    find_devices(machine);
    update_claim_sizes(machine);
}

json_t *machine_new_device_claim(const MachineContext *machine, const json_t *device, size_t index)
{
    g_autofree char *target = domain_xml_disk_target((unsigned)index);
    g_autofree char *serial =
        plan_disk_serial(plan_device_uid(machine->status, object_uid(device)));
    return json_pack("{s:s, s:s, s:O, s:s, s:s, s:b}", "kind", object_kind(device)->name, "name",
                     object_name(device), "size", size_of(device), "target", target, "serial",
                     serial, "attached", TRUE);
}

unsigned machine_claim_plugged_device(MachineContext *machine, const json_t *device)
{
    json_t *claims = json_ensure_array(machine->status, "blockDeviceRefs"), *claim;
    size_t i;
    /* The claims of attachments come last. */
    json_array_foreach (claims, i, claim) {
        if (json_at(claim, CLAIM_ATTACHMENT))
            break;
        if (json_same_at(claim, device, "kind") && json_text_is(claim, "name", object_name(device)))
            return (unsigned)i;
    }
    json_t *added = machine_new_device_claim(machine, device, i);
    json_put(added, "hotplugged", json_true());
    json_array_insert_new(claims, i, added);
    return (unsigned)i;
}

/* Claims all of the devices or none, so that two VMs cannot deadlock on each other's disks. */
void machine_claim_devices(MachineContext *machine)
{
    json_t *wanted = json_at(machine->ctx->object, "spec.blockDeviceRefs");
    json_t *claims = json_array();
    size_t i;
    json_t *item;
    json_array_foreach (machine->devices, i, item)
        json_array_append_new(claims, machine_new_device_claim(machine, item, i));
    json_array_foreach (json_at(machine->status, "blockDeviceRefs"), i, item)
        if (json_at(item, CLAIM_ATTACHMENT) ||
            (!machine->devices && object_find_device(wanted, item)))
            json_array_append(claims, item);
    json_put(machine->status, "blockDeviceRefs", claims);
}
