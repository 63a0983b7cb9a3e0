/* Validates a peer's objects like a user's. Their statuses are validated too, because those name
 * files and could point a VM at data that is not its own. */
#include "agent/controllers/storage/volume.h"
#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "api/formats.h"
#include "api/unstructured.h"
#include "base/error.h"
#include "base/text.h"
#include "model/rules.h"
#include "model/validate.h"

#define FORMAT_PATTERN "^(qcow2|raw)$"

enum {
    MAX_OBJECTS = 128,
    MAX_DEVICES = 2 * MAX_BLOCK_DEVICES,
    OBJECT_KINDS = 1 << KIND_INSTANCE | 1 << KIND_VM | 1 << KIND_DISK | 1 << KIND_SECRET |
                   1 << KIND_ATTACHMENT,
    DEPENDENCY_KINDS = 1 << KIND_INSTANCE_CLASS | 1 << KIND_VM_CLASS | 1 << KIND_PRIORITY_CLASS |
                       1 << KIND_SECRET | 1 << KIND_IMAGE | 1 << KIND_CLUSTER_IMAGE,
};

static gboolean require(gboolean condition, const char *field, GError **error)
{
    if (!condition)
        fail(error, ERROR_INVALID, "%s is missing or wrong", field);
    return condition;
}

/* A field of the wrong type reads as absent, and a list or map with one such item as empty. This
 * refuses them. `parent` is the `extra` of the struct that has the last key of `field`. */
static gboolean require_typed(const Extra *parent, const char *field, GError **error)
{
    const char *dot = strrchr(field, '.');
    return require(!json_object_get(extra_fields(parent), dot ? dot + 1 : field), field, error);
}

static gboolean require_text(const char *text, const char *field, const char *pattern,
                             GError **error)
{
    return require(text && text_matches(text, pattern), field, error);
}

static gboolean allow_text(const Extra *parent, const char *text, const char *field,
                           const char *pattern, GError **error)
{
    return require_typed(parent, field, error) &&
           (!text || require_text(text, field, pattern, error));
}

static gboolean require_size(const char *text, const char *field, GError **error)
{
    g_autofree char *problem = text ? format_check("size", text) : NULL;
    return require(text && !problem, field, error);
}

/* Returns the object in its stored form, without a status, or NULL. Modifies `json`. */
static Object *read_as_user(json_t *json, GError **error)
{
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(Object) object = validate_object(json, problems);
    if (unstructured_kind(json)->id == KIND_INSTANCE_CLASS)
        problems_tolerate_unsupported(problems);
    if (!problems_have_severity(problems, SEVERITY_UNSUPPORTED))
        return g_steal_pointer(&object);
    g_autofree char *causes = problems_join(problems, SEVERITY_UNSUPPORTED);
    fail(error, ERROR_INVALID, "%s", causes);
    return NULL;
}

static gboolean validate_as_user(json_t *json, GError **error)
{
    g_autoptr(Object) object = read_as_user(json, error);
    return object != NULL;
}

static gboolean add_offered_object(IncomingCheck *check, const json_t *json, unsigned allowed_kinds,
                                   GError **error)
{
    g_autoptr(Object) sent = object_from_json(json);
    const Kind *kind = object_kind(sent);
    const char *namespace = object_namespace(sent);
    if (!require(kind && allowed_kinds & 1U << kind->id, "an object's kind", error) ||
        !require(object_name(sent) && (kind->namespaced ? !text_is_empty(namespace) : !namespace) &&
                     !json_at(json, "metadata.deletionTimestamp"),
                 "an object's metadata", error) ||
        !require_text(object_uid(sent), "metadata.uid", "^" UID_PATTERN "$", error))
        return FALSE;

    g_autoptr(json_t) copy = json_deep_copy(json);
    g_autoptr(Object) object = read_as_user(copy, error);
    if (!object)
        return FALSE;
    object_set_status(object, sent);
    for (guint i = 0; i < check->offered->len; i++) {
        const Object *other = check->offered->pdata[i];
        if ((other->kind == kind && text_equal(object_name(other), object_name(object))) ||
            text_equal(object_uid(other), object_uid(object)))
            return fail(error, ERROR_INVALID, "two of its objects have the same name or UID");
    }
    g_ptr_array_add(check->offered, g_steal_pointer(&object));
    return TRUE;
}

static gboolean add_offered_objects(IncomingCheck *check, const JsonList *list,
                                    unsigned allowed_kinds, GError **error)
{
    list_foreach (json, list)
        if (!add_offered_object(check, *json, allowed_kinds, error))
            return FALSE;
    return TRUE;
}

/* Looks up by name alone, since validate_offered_object allows only one namespace. */
static gboolean require_offered(const IncomingCheck *check, const Kind *kind, const char *name,
                                GError **error)
{
    if (!kind || !name || (kind->id != KIND_DISK && !kind_is_image(kind->id)))
        return require(FALSE, "a device", error);
    g_autofree char *label = kind_label(kind, name);
    return object_find_in(check->offered, kind->id, name) ||
           fail(error, ERROR_INVALID, "%s is missing from the offer", label);
}

static gboolean require_devices(const IncomingCheck *check, const BlockDeviceRefList *devices,
                                const char *field, GError **error)
{
    list_foreach (device, devices)
        if (!require_offered(check, device->kind, device->name, error))
            return FALSE;
    return require(devices->len <= MAX_DEVICES, field, error);
}

static gboolean require_claims(const IncomingCheck *check, const VmStatus *status, GError **error)
{
    list_foreach (claim, &status->block_device_refs)
        if (!require_offered(check, claim->kind, claim->name, error))
            return FALSE;
    return require_typed(&status->extra, "status.blockDeviceRefs", error) &&
           require(status->block_device_refs.len <= MAX_DEVICES, "status.blockDeviceRefs", error);
}

static gboolean validate_run_settings(const IncomingCheck *check, const Vm *vm, GError **error)
{
    static const char *const fields[] = { "cpu", "memory", "bootloader", "blockDeviceRefs" };
    const Settings *settings = &vm->status.run.settings;
    if (!typed_is_set(settings))
        return fail(error, ERROR_INVALID,
                    "the settings that it runs with are not recorded; restart it");
    /* As JSON, so that the validation also sees what is in `extra`. */
    g_autoptr(json_t) as_run = object_to_json(vm), sent = typed_to_json(settings);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!require(json_at(sent, fields[i]) != NULL, fields[i], error))
            return FALSE;
        json_put(json_at(as_run, "spec"), fields[i], json_incref(json_at(sent, fields[i])));
    }
    return validate_as_user(as_run, error) &&
           require(settings_cores(settings) > 0, "cpu.cores", error) &&
           require_size(settings->memory.size, "memory.size", error) &&
           require_text(settings->cpu.core_fraction, "cpu.coreFraction", "^[0-9]{1,3}%$", error) &&
           allow_text(&settings->extra, settings->hugepages, "hugepages", "^(2Mi|1Gi)$", error) &&
           require_typed(&settings->cpu_model.extra, "cpuModel.features", error) &&
           require_typed(&settings->extra, "gpus", error) &&
           require_typed(&settings->extra, "status.run.settings.blockDeviceRefs", error) &&
           require_devices(check, &settings->block_device_refs,
                           "status.run.settings.blockDeviceRefs", error);
}

static gboolean validate_machine(const IncomingCheck *check, const Vm *vm, GError **error)
{
    const VmStatus *status = &vm->status;
    const Extra *extra = &status->extra;
    return require_typed(extra, "status.deviceUIDs", error) &&
           require_devices(check, &vm->spec.block_device_refs, "spec.blockDeviceRefs", error) &&
           require_claims(check, status, error) &&
           require(!check->offer.live || status->mac_address, "status.macAddress", error) &&
           allow_text(extra, status->mac_address, "status.macAddress",
                      "^[0-9a-f]{2}(:[0-9a-f]{2}){5}$", error) &&
           allow_text(extra, status->machine_type, "status.machineType",
                      "^pc-q35-[-a-z0-9.]{1,40}$", error) &&
           allow_text(extra, status->ip_address, "status.ipAddress", "^[0-9.]{7,15}$", error) &&
           (!check->offer.live || (require(check->offer.domain.xml != NULL, "domain.xml", error) &&
                                   validate_run_settings(check, vm, error)));
}

static gboolean validate_cached(const Volume *volume, const CachedFile *file,
                                const char *format_field, GError **error)
{
    return require_typed(&file->extra, "origin", error) &&
           require_text(offer_cache_origin(volume), "its image's id", "^[0-9a-f]{64}$", error) &&
           require_text(file->format, format_field, FORMAT_PATTERN, error);
}

static gboolean validate_image(const Volume *image, GError **error)
{
    const VolumeStatus *status = &image->status;
    return validate_cached(image, &status->cache, "cache.format", error) &&
           require_text(status->format, "format", "^[a-z0-9]{1,8}$", error) &&
           require_size(status->size.unpacked, "size.unpacked", error) &&
           require_size(status->size.unpacked_bytes, "size.unpackedBytes", error);
}

static gboolean validate_disk(const Volume *disk, GError **error)
{
    const VolumeStatus *status = &disk->status;
    gboolean has_base = typed_is_set(&status->base);
    return require_typed(&status->extra, "base", error) &&
           (!has_base || validate_cached(disk, &status->base, "base.format", error)) &&
           require_size(status->capacity, "capacity", error) &&
           require_text(status->format, "format", has_base ? "^qcow2$" : FORMAT_PATTERN, error) &&
           require_text(status->storage_class_name, "storageClassName", "^[-a-z0-9.]{1,253}$",
                        error) &&
           require_typed(&status->extra, "retained", error) &&
           require(!typed_is_set(&status->retained) || status->retained.from, "retained.from",
                   error);
}

static gboolean validate_instance(const IncomingCheck *check, const Instance *instance,
                                  const Vm *vm, GError **error)
{
    list_foreach (name, &instance->status.disks)
        if (!require_offered(check, &kinds[KIND_DISK], *name, error))
            return FALSE;
    g_autoptr(InstanceClass) class = as_instance_class(
        object_new(KIND_INSTANCE_CLASS, NULL, instance->spec.instance_class_name));
    typed_set(&class->spec, &instance->status.class_snapshot);
    g_autoptr(json_t) class_json = object_to_json(class);
    return require(text_equal(object_name(instance), object_name(vm)) &&
                       object_is_owned_by(vm, instance),
                   "its instance", error) &&
           require(instance->status.has_disks, "status.disks", error) &&
           require_typed(&instance->status.extra, "status.classSnapshot", error) &&
           validate_as_user(class_json, error);
}

static gboolean validate_attachment(const IncomingCheck *check, const Attachment *attachment,
                                    const Vm *vm, GError **error)
{
    const ObjectRef *device = &attachment->spec.block_device_ref;
    gint64 slot = attachment->status.slot;
    return require(text_equal(attachment->spec.virtual_machine_name, object_name(vm)),
                   "spec.virtualMachineName", error) &&
           require(slot >= 0 && slot < MAX_BLOCK_DEVICES, "status.slot", error) &&
           require_offered(check, device->kind, device->name, error);
}

static gboolean validate_offered_object(const IncomingCheck *check, const Object *object,
                                        const Vm *vm, GError **error)
{
    if (object->kind->namespaced && !text_equal(object_namespace(object), object_namespace(vm)))
        return require(FALSE, "metadata.namespace", error);
    switch (object->kind->id) {
    case KIND_VM:
        return require(as_vm(object) == vm, "the number of VMs", error) &&
               validate_machine(check, vm, error);
    case KIND_DISK:
        return validate_disk(as_volume(object), error);
    case KIND_IMAGE:
    case KIND_CLUSTER_IMAGE:
        return validate_image(as_volume(object), error);
    case KIND_INSTANCE:
        return validate_instance(check, as_instance(object), vm, error);
    case KIND_ATTACHMENT:
        return validate_attachment(check, as_attachment(object), vm, error);
    case KIND_VM_CLASS:
        return require_typed(&as_vm_class(object)->status.cpu_features.extra,
                             "status.cpuFeatures.enabled", error);
    default:
        return TRUE;
    }
}

const Vm *incoming_validate(IncomingCheck *check, GError **error)
{
    const PeerOffer *offer = &check->offer;
    if (!require(offer->has_parts && offer->parts.len <= MAX_OBJECTS, "parts", error) ||
        !add_offered_objects(check, &offer->parts, OBJECT_KINDS, error) ||
        !require(offer->has_companions && offer->companions.len <= MAX_OBJECTS, "companions",
                 error) ||
        !add_offered_objects(check, &offer->companions, DEPENDENCY_KINDS, error) ||
        !require_text(offer->probe, "probe", "^" UID_PATTERN "$", error) ||
        !require_typed(&offer->extra, "shared", error) ||
        !require_typed(&offer->domain.extra, "domain.serials", error) ||
        !require_typed(&offer->extra, "selector", error))
        return NULL;

    const Vm *vm = NULL;
    for (guint i = 0; i < check->offered->len; i++)
        if (((const Object *)check->offered->pdata[i])->kind->id == KIND_VM)
            vm = check->offered->pdata[i];
    if (!require(vm != NULL, "the VM", error))
        return NULL;
    for (guint i = 0; i < check->offered->len; i++) {
        const Object *object = check->offered->pdata[i];
        g_autofree char *label = object_label(object);
        if (!validate_offered_object(check, object, vm, error)) {
            g_prefix_error(error, "%s: ", label);
            return NULL;
        }
    }
    return vm;
}
