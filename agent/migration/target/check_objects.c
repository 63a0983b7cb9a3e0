/* Converts the offered objects to the form that this host stores: only durable status is kept. */
#include "agent/controllers/storage/volume.h"
#include "agent/controllers/vm/devices/devices.h"
#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/lock.h"
#include "base/text.h"
#include "model/membership.h"
#include "model/migration_blockers.h"
#include "model/sizing.h"
#include "vm/power.h"

static void keep_vm_status(VmStatus *kept, const VmStatus *offered, gboolean live)
{
    devices_keep_status(kept, offered, live);
    text_set(&kept->machine_type, offered->machine_type);
    typed_set(&kept->pci_slots, &offered->pci_slots);
    kept->firmware.bootloader = offered->firmware.bootloader;
    text_set(&kept->firmware.loader, offered->firmware.loader);
    text_set(&kept->firmware.nvram_template, offered->firmware.nvram_template);
    text_set(&kept->accepted_size, offered->accepted_size);
    kept->priority = offered->priority;
    kept->has_priority = offered->has_priority;
    text_set(&kept->priority_class_name, offered->priority_class_name);
    kept->preemption_policy = offered->preemption_policy;
    text_set(&kept->autoscaled_fraction, offered->autoscaled_fraction);
    kept->last_stop.reason = offered->last_stop.reason;
    text_set(&kept->last_stop.message, offered->last_stop.message);
    text_set(&kept->last_stop.time, offered->last_stop.time);
    kept->hold.state = offered->hold.state;
    kept->hold.run_policy = offered->hold.run_policy;
    if (live) {
        text_set(&kept->run.started_at, offered->run.started_at);
        typed_set(&kept->run.settings, &offered->run.settings);
        typed_set(&kept->run.headroom, &offered->run.headroom);
    }
    /* No check has seen these fields, and a later version of the agent could read them. */
    type_drop_unknown(TYPE_OF(kept), (char *)kept);
}

/* The snapshot stays whole: it is validated like a class, and must still compare equal to one. */
static void keep_instance_status(InstanceStatus *kept, const InstanceStatus *offered)
{
    typed_set(&kept->class_snapshot, &offered->class_snapshot);
    typed_set(&kept->disks, &offered->disks);
    kept->has_disks = TRUE;
    kept->updating = offered->updating;
    text_set(&kept->provider_id, offered->provider_id);
    text_set(&kept->restart.order, offered->restart.order);
    text_set(&kept->first_user_data_digest, offered->first_user_data_digest);
}

static void keep_volume_status(VolumeStatus *kept, const VolumeStatus *offered, gboolean is_image)
{
    text_set(&kept->format, offered->format);
    text_set(&kept->progress, offered->progress);
    if (is_image) {
        kept->cdrom = offered->cdrom;
        kept->has_cdrom = offered->has_cdrom;
        typed_set(&kept->size, &offered->size);
    } else {
        text_set(&kept->capacity, offered->capacity);
        text_set(&kept->storage_class_name, offered->storage_class_name);
        kept->preallocated = offered->preallocated;
        typed_set(&kept->limits, &offered->limits);
        kept->limits_pending = offered->limits_pending;
        typed_set(&kept->retained, &offered->retained);
    }
    /* No check has seen these fields, and a later version of the agent could read them. */
    type_drop_unknown(TYPE_OF(kept), (char *)kept);
}

static void keep_status(const IncomingCheck *check, Object *object, const Object *offered)
{
    KindId kind = object->kind->id;
    if (kind == KIND_VM)
        keep_vm_status(&as_vm(object)->status, &as_vm(offered)->status, check->offer.live);
    else if (kind == KIND_INSTANCE)
        keep_instance_status(&as_instance(object)->status, &as_instance(offered)->status);
    else if (kind == KIND_DISK || kind_is_image(kind))
        keep_volume_status(&as_volume(object)->status, &as_volume(offered)->status,
                           kind != KIND_DISK);
    else if (kind == KIND_ATTACHMENT && as_attachment(offered)->status.has_slot)
        optional_set(&as_attachment(object)->status, slot, as_attachment(offered)->status.slot);
    else if (kind == KIND_VM_CLASS)
        typed_set(&as_vm_class(object)->status.cpu_features.enabled,
                  &as_vm_class(offered)->status.cpu_features.enabled);
}

const Object *incoming_check_find(const IncomingCheck *check, const Runtime *runtime, KindId kind,
                                  const char *name)
{
    const Object *found = object_find_in(check->objects, kind, name);
    if (!found)
        found = object_find_in(check->dependencies, kind, name);
    return found ? found : store_find(runtime->store, kind, object_namespace(check->vm), name);
}

/* Adds a Busy blocker, and returns TRUE, if the stored object is being migrated or deleted. */
static gboolean add_blocker_if_busy(IncomingCheck *check, const Runtime *runtime,
                                    const Object *stored)
{
    g_autofree char *key = object_key(stored);
    g_autofree char *label = object_label(stored);
    gboolean is_locked = lock_find_holder(runtime, key) != NULL;
    if (is_locked || object_is_deleting(stored))
        blockers_add(&check->blockers, BLOCKER_BUSY, "%s there is still being %s", label,
                     is_locked ? "migrated" : "deleted");
    return is_locked || object_is_deleting(stored);
}

static void check_name(IncomingCheck *check, const Runtime *runtime, const Object *object)
{
    g_autoptr(GPtrArray) others = store_list(runtime->store, object_kind(object)->id, NULL);
    if (object_kind(object)->id == KIND_DISK)
        g_ptr_array_extend_and_steal(others, store_list(runtime->store, KIND_DISK_SNAPSHOT, NULL));
    for (guint i = 0; i < others->len; i++) {
        const Object *other = others->pdata[i];
        gboolean has_same_name = other->kind == object->kind &&
                                 text_equal(object_name(other), object_name(object)) &&
                                 text_equal(object_namespace(other), object_namespace(object));
        if (!has_same_name && !text_equal(object_uid(other), object_uid(object)))
            continue;
        if (add_blocker_if_busy(check, runtime, other)) {
            check->is_unsettled = TRUE;
            continue;
        }
        g_autofree char *arguments = object_arguments(other);
        blockers_add(&check->blockers, "NameTaken", "it has %s already%s", arguments,
                     has_same_name ? "" : ", with the UID of an object that would move");
    }
}

static Object *add_object(IncomingCheck *check, const Runtime *runtime, const Object *offered)
{
    Object *object = object_copy(offered);
    membership_end(object);
    object_set_status(object, (const Object *)NULL);
    object->metadata.generation = CLAMP(object->metadata.generation, 1, G_MAXINT32);
    keep_status(check, object, offered);
    if (reconciler_of(runtime, object)->reconcile) {
        status_report(object, REASON_ACCEPTED, NULL, "it is arriving");
        object->status.phase = PHASE_MIGRATING;
    }
    check_name(check, runtime, object);
    g_ptr_array_add(check->objects, object);
    return object;
}

/* Returns the fields that must be equal on both hosts, without metadata or this host's defaults. */
static json_t *comparable_content(const Object *object)
{
    static const char *const ignored[] = { "metadata", "status", "globalDefault", "description" };
    json_t *content = object_to_json(object);
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        json_object_del(content, ignored[i]);
    return content;
}

static gboolean has_same_content(const Object *offered, const Object *stored)
{
    if (kind_is_image(stored->kind->id))
        return text_equal(offer_cache_origin(as_volume(offered)),
                          offer_cache_origin(as_volume(stored)));
    if (stored->kind->id == KIND_VM_CLASS &&
        !typed_equal(&as_vm_class(offered)->status.cpu_features.enabled,
                     &as_vm_class(stored)->status.cpu_features.enabled))
        return FALSE;
    g_autoptr(json_t) theirs = comparable_content(offered), ours = comparable_content(stored);
    return json_same(theirs, ours) && !sizing_annotations_differ(&offered->metadata.annotations,
                                                                 &stored->metadata.annotations);
}

static void compare_dependency(IncomingCheck *check, const Object *offered, const Object *stored)
{
    g_autofree char *arguments = object_arguments(stored);
    if (kind_is_image(stored->kind->id) && !condition_is_true(stored, "Ready"))
        blockers_add(&check->blockers,
                     stored->status.summary.tip ? BLOCKER_NOT_READY : BLOCKER_BUSY,
                     "its %s is not ready", arguments);
    else if (!has_same_content(offered, stored))
        blockers_add(&check->blockers, "DifferentContent",
                     "its %s differs from the source's, and is never overwritten; make them the "
                     "same, or use another name",
                     arguments);
}

static void add_dependency(IncomingCheck *check, const Runtime *runtime, const Object *offered)
{
    g_autofree char *key = object_key(offered);
    const Object *stored = store_get(runtime->store, key);
    if (stored) {
        if (!add_blocker_if_busy(check, runtime, stored))
            compare_dependency(check, offered, stored);
        return;
    }

    g_autoptr(Object) copy = object_copy(offered);
    object_set_status(copy, (const Object *)NULL);
    if (copy->kind->id == KIND_PRIORITY_CLASS)
        as_priority_class(copy)->global_default = FALSE;
    typed_clear(&copy->metadata.owner_references);
    typed_clear(&copy->metadata.finalizers);
    object_annotate(copy, PAUSED_ANNOTATION, NULL);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(runtime, copy, problems, &error)) {
        blockers_add_error(&check->blockers, "Invalid", &error);
        return;
    }
    keep_status(check, copy, offered);
    /* An image is unusable until its file has arrived, so it is locked like the VM's objects. */
    gboolean is_image = kind_is_image(copy->kind->id);
    if (is_image)
        incoming_check_add_image(check, runtime, as_volume(offered), as_volume(copy));
    g_ptr_array_add(is_image ? check->objects : check->dependencies, g_steal_pointer(&copy));
}

/* An image gets a new UID here, but the guest must keep the serial of the original UID. */
static void keep_serials(IncomingCheck *check, const Runtime *runtime, const Vm *offered_vm)
{
    VmStatus *status = &check->vm->status;
    for (guint i = 0; i < check->offered->len; i++) {
        const Object *offered = check->offered->pdata[i];
        const Object *image =
            incoming_check_find(check, runtime, offered->kind->id, object_name(offered));
        if (kind_is_image(offered->kind->id) && image)
            map_set(&status->device_uids, object_uid(image),
                    plan_device_uid(&offered_vm->status, object_uid(offered)));
    }
    list_foreach (claim, &status->block_device_refs) {
        const Object *device = incoming_check_find(check, runtime, claim->kind->id, claim->name);
        text_take(&claim->serial,
                  device ? plan_disk_serial(plan_device_uid(status, object_uid(device))) : NULL);
    }
}

static void complete_vm_status(IncomingCheck *check, const HostState *host, const Vm *offered_vm)
{
    VmStatus *status = &check->vm->status;
    if (check->offer.live) {
        status->run.confirmed = TRUE;
        text_set(&status->run.host_boot_id, host->boot_id);
    }
    if (typed_is_set(&status->last_stop))
        text_set(&status->last_stop.host_boot_id, host->boot_id);
    if (typed_is_set(&status->hold))
        text_set(&status->hold.host_boot_id, host->boot_id);
    keep_serials(check, host->runtime, offered_vm);
    if (vm_is_provisioned(check->vm))
        incoming_check_add_machine_files(check);
}

void incoming_check_objects(IncomingCheck *check, const HostState *host, const Vm *offered_vm)
{
    for (guint i = 0; i < check->offered->len; i++) {
        const Object *offered = check->offered->pdata[i];
        if (i >= check->offer.parts.len) {
            add_dependency(check, host->runtime, offered);
            continue;
        }
        Object *object = add_object(check, host->runtime, offered);
        KindId kind = object->kind->id;
        if (kind == KIND_VM)
            check->vm = as_vm(object);
        if (kind == KIND_DISK)
            incoming_check_add_disk(check, host->runtime, as_volume(offered), as_volume(object));
        if (kind == KIND_ATTACHMENT)
            text_set(&as_attachment(object)->status.virtual_machine_uid, object_uid(offered_vm));
    }
    complete_vm_status(check, host, offered_vm);
}
