/* Validates a peer's objects like a user's. Their statuses are validated too, because those name
 * files and could point a VM at data that is not its own. */
#include "agent/controllers/instance/update.h"
#include "agent/controllers/storage/volume.h"
#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "api/formats.h"
#include "base/error.h"
#include "base/text.h"
#include "model/rules.h"
#include "model/validate.h"

#define FORMAT_PATTERN "^(qcow2|raw)$"

enum {
    MAX_OBJECTS = 128,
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

static gboolean require_text(const json_t *object, const char *field, const char *pattern,
                             GError **error)
{
    const char *text = json_text_at(object, field);
    return require(text && text_matches(text, pattern), field, error);
}

static gboolean allow_text(const json_t *object, const char *field, const char *pattern,
                           GError **error)
{
    return !json_at(object, field) || require_text(object, field, pattern, error);
}

static gboolean require_size(const json_t *object, const char *field, GError **error)
{
    const char *text = json_text_at(object, field);
    g_autofree char *problem = text ? format_check("size", text) : NULL;
    return require(text && !problem, field, error);
}

static gboolean allow_strings(const json_t *object, const char *field, GError **error)
{
    size_t i;
    json_t *item;
    json_array_foreach (json_at(object, field), i, item)
        if (!json_is_string(item))
            return require(FALSE, field, error);
    return TRUE;
}

static gboolean validate_as_user(json_t *object, GError **error)
{
    g_autoptr(Problems) problems = problems_new();
    validate_object(object, problems);
    if (object_kind(object)->id == KIND_INSTANCE_CLASS)
        problems_tolerate_unsupported(problems);
    g_autofree char *causes = problems_join(problems, SEVERITY_UNSUPPORTED);
    return !problems_have_severity(problems, SEVERITY_UNSUPPORTED) ||
           fail(error, ERROR_INVALID, "%s", causes);
}

static gboolean add_offered_object(IncomingCheck *check, const json_t *sent, unsigned allowed_kinds,
                                   GError **error)
{
    const Kind *kind = object_kind(sent);
    if (!require(kind && allowed_kinds & 1U << kind->id, "an object's kind", error) ||
        !require(object_name(sent) && !object_namespace(sent) == !kind->namespaced &&
                     !object_is_deleting(sent),
                 "an object's metadata", error) ||
        !require_text(sent, "metadata.uid", "^" UID_PATTERN "$", error))
        return FALSE;

    g_autoptr(json_t) object = json_deep_copy(sent);
    json_put(object, "status", NULL);
    if (!validate_as_user(object, error))
        return FALSE;
    json_put(object, "status", json_deep_copy(json_at(sent, "status")));
    const char *key;
    json_t *other;
    g_autofree char *own_key = object_key(object);
    json_object_foreach (check->offered, key, other)
        if (g_str_equal(key, own_key) || json_same_at(other, object, "metadata.uid"))
            return fail(error, ERROR_INVALID, "two of its objects have the same name or UID");
    json_object_set(check->offered, own_key, object);
    return TRUE;
}

static gboolean add_offered_objects(IncomingCheck *check, const char *field, unsigned allowed_kinds,
                                    GError **error)
{
    json_t *list = json_at(check->offer, field), *object;
    if (!require(json_is_array(list) && json_array_size(list) <= MAX_OBJECTS, field, error))
        return FALSE;
    size_t i;
    json_array_foreach (list, i, object)
        if (!add_offered_object(check, object, allowed_kinds, error))
            return FALSE;
    return TRUE;
}

static gboolean require_offered(const IncomingCheck *check, const json_t *user, const Kind *kind,
                                const char *name, GError **error)
{
    if (!kind || !name || (kind->id != KIND_DISK && !kind_is_image(kind->id)))
        return require(FALSE, "a device", error);
    g_autofree char *key = object_key_for(kind->id, object_namespace(user), name);
    g_autofree char *label = kind_label(kind, name);
    return json_object_get(check->offered, key) ||
           fail(error, ERROR_INVALID, "%s is missing from the offer", label);
}

static gboolean require_devices(const IncomingCheck *check, const json_t *vm, const char *field,
                                GError **error)
{
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(vm, field), i, reference)
        if (!require_offered(check, vm, object_kind(reference), json_text_at(reference, "name"),
                             error))
            return FALSE;
    return require(i <= 2 * (size_t)MAX_BLOCK_DEVICES, field, error);
}

static gboolean validate_run_settings(const json_t *vm, GError **error)
{
    static const char *const fields[] = { "cpu", "memory", "bootloader", "blockDeviceRefs" };
    json_t *settings = json_at(vm, "status.run.settings");
    if (!settings)
        return fail(error, ERROR_INVALID,
                    "the settings that it runs with are not recorded; restart it");
    g_autoptr(json_t) as_run = json_deep_copy(vm);
    json_put(as_run, "status", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!require(json_at(settings, fields[i]) != NULL, fields[i], error))
            return FALSE;
        json_put(json_at(as_run, "spec"), fields[i], json_deep_copy(json_at(settings, fields[i])));
    }
    return validate_as_user(as_run, error) &&
           require(settings_cores(settings) > 0, "cpu.cores", error) &&
           require_size(settings, "memory.size", error) &&
           require_text(settings, "cpu.coreFraction", "^[0-9]{1,3}%$", error) &&
           allow_text(settings, "hugepages", "^(2Mi|1Gi)$", error) &&
           allow_strings(settings, "cpuModel.features", error);
}

static gboolean validate_machine(const IncomingCheck *check, const json_t *vm, GError **error)
{
    const char *key;
    json_t *uid;
    json_object_foreach (json_at(vm, "status.deviceUIDs"), key, uid)
        if (!require(json_is_string(uid), "status.deviceUIDs", error))
            return FALSE;
    return require_devices(check, vm, "spec.blockDeviceRefs", error) &&
           require_devices(check, vm, "status.blockDeviceRefs", error) &&
           (check->live ? require_text : allow_text)(vm, "status.macAddress",
                                                     "^[0-9a-f]{2}(:[0-9a-f]{2}){5}$", error) &&
           allow_text(vm, "status.machineType", "^pc-q35-[-a-z0-9.]{1,40}$", error) &&
           allow_text(vm, "status.ipAddress", "^[0-9.]{7,15}$", error) &&
           (!check->live ||
            (require_text(check->offer, "domain.xml", "", error) &&
             validate_run_settings(vm, error) &&
             require_devices(check, vm, "status.run.settings.blockDeviceRefs", error)));
}

static gboolean validate_volume(const json_t *volume, GError **error)
{
    json_t *status = json_at(volume, "status");
    gboolean is_image = volume_is_image(volume);
    const char *origin = offer_cache_origin(volume);
    if ((is_image || json_at(status, "base")) &&
        (!require(origin && text_matches(origin, "^[0-9a-f]{64}$"), "its image's id", error) ||
         !require_text(status, is_image ? "cache.format" : "base.format", FORMAT_PATTERN, error)))
        return FALSE;
    if (is_image)
        return require_text(status, "format", "^[a-z0-9]{1,8}$", error) &&
               require_size(status, "size.unpacked", error) &&
               require_size(status, "size.unpackedBytes", error);
    return require_size(status, "capacity", error) &&
           require_text(status, "format", origin ? "^qcow2$" : FORMAT_PATTERN, error) &&
           require_text(status, "storageClassName", "^[-a-z0-9.]{1,253}$", error) &&
           (!json_at(status, "retained") || require_text(status, "retained.from", "", error));
}

static gboolean validate_instance(const IncomingCheck *check, const json_t *instance,
                                  const json_t *vm, GError **error)
{
    size_t i;
    json_t *name;
    json_array_foreach (json_at(instance, "status.disks"), i, name)
        if (!require_offered(check, instance, &kinds[KIND_DISK], json_string_value(name), error))
            return FALSE;
    g_autoptr(json_t) class = object_new(KIND_INSTANCE_CLASS, NULL, instance_class_name(instance));
    json_put(class, "spec", json_deep_copy(json_at(instance, "status.classSnapshot")));
    return require(json_same_at(instance, vm, "metadata.name") && object_is_owned_by(vm, instance),
                   "its instance", error) &&
           require(json_is_array(json_at(instance, "status.disks")), "status.disks", error) &&
           validate_as_user(class, error);
}

static gboolean validate_attachment(const IncomingCheck *check, const json_t *attachment,
                                    const json_t *vm, GError **error)
{
    json_t *device = json_at(attachment, "spec.blockDeviceRef");
    gint64 slot = json_integer_at(attachment, "status.slot");
    return require(json_text_is(attachment, "spec.virtualMachineName", object_name(vm)),
                   "spec.virtualMachineName", error) &&
           require(slot >= 0 && slot < MAX_BLOCK_DEVICES, "status.slot", error) &&
           require_offered(check, vm, object_kind(device), json_text_at(device, "name"), error);
}

static gboolean validate_offered_object(const IncomingCheck *check, const json_t *object,
                                        const json_t *vm, GError **error)
{
    if (object_kind(object)->namespaced && !json_same_at(object, vm, "metadata.namespace"))
        return require(FALSE, "metadata.namespace", error);
    switch (object_kind(object)->id) {
    case KIND_VM:
        return require(object == vm, "the number of VMs", error) &&
               validate_machine(check, vm, error);
    case KIND_DISK:
    case KIND_IMAGE:
    case KIND_CLUSTER_IMAGE:
        return validate_volume(object, error);
    case KIND_INSTANCE:
        return validate_instance(check, object, vm, error);
    case KIND_ATTACHMENT:
        return validate_attachment(check, object, vm, error);
    case KIND_VM_CLASS:
        return allow_strings(object, "status.cpuFeatures.enabled", error);
    default:
        return TRUE;
    }
}

static gboolean validate_selector(const json_t *offer, GError **error)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_at(offer, "selector"), key, value)
        if (!require(json_is_string(value), "selector", error))
            return FALSE;
    return TRUE;
}

json_t *incoming_validate(IncomingCheck *check, GError **error)
{
    if (!add_offered_objects(check, "parts", OBJECT_KINDS, error) ||
        !add_offered_objects(check, "companions", DEPENDENCY_KINDS, error) ||
        !require_text(check->offer, "probe", "^" UID_PATTERN "$", error) ||
        !allow_strings(check->offer, "shared", error) ||
        !allow_strings(check->offer, "domain.serials", error) ||
        !validate_selector(check->offer, error))
        return NULL;

    const char *key;
    json_t *vm = NULL, *object;
    json_object_foreach (check->offered, key, object)
        if (object_kind(object)->id == KIND_VM)
            vm = object;
    if (!require(vm != NULL, "the VM", error))
        return NULL;
    json_object_foreach (check->offered, key, object) {
        g_autofree char *label = object_label(object);
        if (!validate_offered_object(check, object, vm, error)) {
            g_prefix_error(error, "%s: ", label);
            return NULL;
        }
    }
    return vm;
}
