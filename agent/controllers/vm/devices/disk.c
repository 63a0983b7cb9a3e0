#include "agent/controllers/vm/devices/disk.h"

#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/storage_class.h"
#include "model/block_devices.h"
#include "vm/xml/disk.h"

typedef struct {
    GPtrArray *volumes; /* NULL unless every disk and image in the spec is usable. */
} DiskState;

static void clear_state(gpointer state)
{
    g_clear_pointer(&((DiskState *)state)->volumes, g_ptr_array_unref);
}

static const GPtrArray *volumes_of(const Device *device)
{
    return ((const DiskState *)device->state)->volumes;
}

gboolean disk_device_is_resolved(const Device *device)
{
    return volumes_of(device) != NULL;
}

gboolean disk_device_is_in_domain(const DeviceClaim *claim, const DomainInfo *info)
{
    return claim && info->disk_serials &&
           g_strv_contains((const char *const *)info->disk_serials, claim->serial);
}

static void link_disks(const Vm *vm, Links *links)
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

static Blocker *check_volume(const Device *device, const BlockDeviceRef *reference,
                             const Volume *volume)
{
    ReconcileContext *ctx = device->ctx;
    KindId kind = reference->kind->id;
    const DeviceClaim *claim =
        vm_find_device_claim(device->status, reference->kind, reference->name);
    if (!condition_is_true(volume, "Ready") || (object_is_deleting(volume) && !claim))
        return reconcile_blocker_for(ctx, REASON_BLOCK_DEVICES_NOT_READY, kind, reference->name);

    const char *attachment = OR_EMPTY(claim)->virtual_machine_block_device_attachment_name;
    const Object *other_user = attachment ? reconcile_find(ctx, KIND_ATTACHMENT, attachment)
                               : kind == KIND_DISK && !claim
                                   ? disk_find_other_user(ctx->runtime, volume, as_vm(ctx->stored))
                                   : NULL;
    const Volume *reader =
        claim && typed_is_set(&device->status->run) ? NULL : disk_find_reader(ctx->runtime, volume);
    if (!other_user && !reader)
        return NULL;
    g_autofree char *label = object_label(volume);
    g_autofree char *other = object_label(other_user ? other_user : as_object(reader));
    if (other_user)
        return blocker_new(REASON_DISK_IN_USE,
                           "Detach the disk from its current user, or name another disk.",
                           "%s belongs to %s", label, other);
    return blocker_new(REASON_DISK_BEING_COPIED, NULL, "%s is being copied to %s", label, other);
}

static Blocker *find_volumes(Device *device)
{
    g_autoptr(GPtrArray) volumes = object_array_new();
    list_foreach (reference, &device->vm->spec.block_device_refs) {
        const Volume *volume =
            as_volume(reconcile_find(device->ctx, reference->kind->id, reference->name));
        Blocker *blocker = check_volume(device, reference, volume);
        if (blocker)
            return blocker;
        g_ptr_array_add(volumes, object_ref(volume));
    }
    ((DiskState *)device->state)->volumes = g_steal_pointer(&volumes);
    return NULL;
}

static const char *size_of(const Volume *volume)
{
    return volume->status.capacity ? volume->status.capacity : volume->status.size.unpacked;
}

static Blocker *resolve(Device *device)
{
    list_foreach (claim, &device->status->block_device_refs) {
        const Volume *volume = as_volume(reconcile_find(device->ctx, claim->kind->id, claim->name));
        if (volume && size_of(volume))
            text_set(&claim->size, size_of(volume));
        if (device->has_info && claim->virtual_machine_block_device_attachment_name)
            claim->attached = disk_device_is_in_domain(claim, device->info);
    }
    return blocker_set_condition(device->vm, "BlockDevicesReady", find_volumes(device));
}

static DeviceClaim *new_claim(const Device *device, const Volume *volume, unsigned index)
{
    g_autofree char *target = disk_xml_target(index);
    g_autofree char *serial = plan_disk_serial(plan_device_uid(device->status, object_uid(volume)));
    return typed_dup(&(DeviceClaim){
        .kind = volume->kind,
        .name = object_name(volume),
        .size = size_of(volume),
        .target = target,
        .serial = serial,
        .attached = TRUE,
    });
}

/* Claims a volume for hotplug into a running VM. Returns its index on the bus. */
static unsigned claim_live(Device *device, const Volume *volume)
{
    DeviceClaimList *claims = &device->status->block_device_refs;
    unsigned index = 0;
    /* The claims of attachments come last. */
    list_foreach (claim, claims) {
        if (claim->virtual_machine_block_device_attachment_name)
            break;
        if (claim->kind == volume->kind && g_strcmp0(claim->name, object_name(volume)) == 0)
            return index;
        index++;
    }
    g_autoptr(DeviceClaim) added = new_claim(device, volume, index);
    added->hotplugged = TRUE;
    list_insert(claims, index, added);
    device->status->has_block_device_refs = TRUE;
    return index;
}

/* Claims all of the volumes or none, so that two VMs cannot deadlock on each other's disks. */
static void claim_spec(Device *device)
{
    const GPtrArray *volumes = volumes_of(device);
    g_auto(DeviceClaimList) claims = { 0 };
    for (guint i = 0; volumes && i < volumes->len; i++) {
        g_autoptr(DeviceClaim) claim = new_claim(device, volumes->pdata[i], i);
        list_append(&claims, claim);
    }
    list_foreach (claim, &device->status->block_device_refs)
        if (claim->virtual_machine_block_device_attachment_name ||
            (!volumes && vm_spec_has_device(device->vm, claim->kind, claim->name)))
            list_append(&claims, claim);
    typed_set(&device->status->block_device_refs, &claims);
    device->status->has_block_device_refs = TRUE;
}

static unsigned index_of(const Attachment *attachment)
{
    return PLAN_FIRST_ATTACHED_INDEX + (unsigned)attachment->status.slot;
}

/* An attached device that is unusable at the moment does not block the VM's start. */
static void claim_attachments(Device *device)
{
    const Runtime *runtime = device->ctx->runtime;
    g_autoptr(GPtrArray) attachments = attachment_list(runtime, device->vm);
    DeviceClaimList *claims = &device->status->block_device_refs;
    for (guint i = 0; i < attachments->len; i++) {
        const Attachment *attachment = attachments->pdata[i];
        DeviceClaim *claim = (DeviceClaim *)attachment_find_claim(attachment, device->vm);
        const Volume *volume = attachment_find_device(runtime, attachment);
        gboolean is_usable = !attachment->status.detaching && !disk_find_reader(runtime, volume) &&
                             condition_is_true(volume, "Ready");
        if (claim && !is_usable && !disk_device_is_in_domain(claim, device->info))
            list_remove(claims, (guint)(claim - claims->items));
        if (claim || !is_usable)
            continue;
        g_autoptr(DeviceClaim) added = new_claim(device, volume, index_of(attachment));
        added->attached = FALSE;
        added->hotplugged = TRUE;
        text_set(&added->virtual_machine_block_device_attachment_name, object_name(attachment));
        list_append(claims, added);
        device->status->has_block_device_refs = TRUE;
    }
}

static ClaimFlags claim_disks(Device *device)
{
    if (device->info->state == DOMAIN_OFF && !device->is_removed)
        claim_spec(device);
    if (device->info->state != DOMAIN_STARTING)
        claim_attachments(device);
    return CLAIM_HELD;
}

static gboolean is_shared(const Runtime *runtime, const Volume *volume)
{
    return runtime->store && !volume_is_image(volume) &&
           storage_class_is_shared(storage_class_of(runtime->store, volume));
}

static void plan_volume(MachinePlan *plan, const Runtime *runtime, const Volume *volume,
                        unsigned index, unsigned boot_order)
{
    g_auto(Disk) file = volume_file(runtime->config, volume);
    PlanDisk disk = {
        .uid = object_uid(volume),
        .path = file.path,
        .format = file.format,
        .base_path = file.base_path,
        .base_format = file.base_format,
        .read_only = volume_is_image(volume),
        .is_cdrom = volume->status.cdrom,
        .preallocated = file.preallocated,
        .is_shared = is_shared(runtime, volume),
        .limits = disk_read_limits(volume),
        .index = index,
        .boot_order = boot_order,
    };
    plan_add_disk(plan, &disk);
}

void disk_device_plan_spec(MachinePlan *plan, const Runtime *runtime, const Settings *settings,
                           const GPtrArray *volumes)
{
    const BlockDeviceRefList *references = &settings->block_device_refs;
    for (guint i = 0; i < volumes->len; i++)
        plan_volume(plan, runtime, volumes->pdata[i], i,
                    i < references->len ? (unsigned)references->items[i].boot_order : 0);
}

void disk_device_plan_live(Device *device, MachinePlan *plan)
{
    const GPtrArray *volumes = volumes_of(device);
    for (guint i = 0; i < volumes->len; i++)
        plan_volume(plan, device->ctx->runtime, volumes->pdata[i],
                    claim_live(device, volumes->pdata[i]), 0);
}

void disk_device_plan_attachment(MachinePlan *plan, const Runtime *runtime,
                                 const Attachment *attachment)
{
    plan_volume(plan, runtime, attachment_find_device(runtime, attachment), index_of(attachment),
                0);
}

static void plan_disks(Device *device, MachinePlan *plan)
{
    const Runtime *runtime = device->ctx->runtime;
    disk_device_plan_spec(plan, runtime, device->settings, volumes_of(device));
    g_autoptr(GPtrArray) attachments = attachment_list(runtime, device->vm);
    for (guint i = 0; i < attachments->len; i++)
        if (attachment_find_claim(attachments->pdata[i], device->vm))
            disk_device_plan_attachment(plan, runtime, attachments->pdata[i]);
}

static void add_files(GStrvBuilder *paths, const ReconcileContext *ctx, KindId kind,
                      const char *name)
{
    const Volume *volume = as_volume(reconcile_find(ctx, kind, name));
    if (!volume || !(volume_is_image(volume) || volume_is_provisioned(volume)))
        return;
    g_auto(Disk) file = volume_file(ctx->runtime->config, volume);
    if (file.path)
        g_strv_builder_add(paths, file.path);
    if (file.base_path)
        g_strv_builder_add(paths, file.base_path);
}

static void list_files(const Device *device, GStrvBuilder *paths)
{
    list_foreach (claim, &device->status->block_device_refs)
        add_files(paths, device->ctx, claim->kind->id, claim->name);
    list_foreach (reference, &device->vm->spec.block_device_refs)
        add_files(paths, device->ctx, reference->kind->id, reference->name);
}

static gboolean prepare(gpointer data G_GNUC_UNUSED, const DeviceStep *step, GError **error)
{
    const GArray *disks = step->plan->disks;
    for (guint i = 0; i < disks->len; i++)
        if (!step->driver->chown_disk(step->connection, &g_array_index(disks, PlanDisk, i), error))
            return FALSE;
    return TRUE;
}

static void keep_status(VmStatus *kept, const VmStatus *offered, gboolean live G_GNUC_UNUSED)
{
    typed_set(&kept->block_device_refs, &offered->block_device_refs);
    kept->has_block_device_refs = offered->has_block_device_refs;
}

/* The volumes are checked as the objects that they are. */
static void check_incoming(IncomingVm *incoming)
{
    const DeviceClaimList *claims = &incoming->vm->status.block_device_refs;
    for (guint i = 0; i < claims->len; i++) {
        const Object *volume =
            incoming->find(incoming, claims->items[i].kind->id, claims->items[i].name);
        if (volume)
            plan_volume(incoming->plan, incoming->runtime, as_volume(volume), i, 0);
    }
}

const DeviceOps disk_device_ops = {
    .state_size = sizeof(DiskState),
    .clear_state = clear_state,
    .link = link_disks,
    .resolve = resolve,
    .claim = claim_disks,
    .plan = plan_disks,
    .list_files = list_files,
    .prepare = prepare,
    .keep_status = keep_status,
    .check_incoming = check_incoming,
};
