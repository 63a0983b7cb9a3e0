/* Checks, before an instance is taken down for a change, that it will be able to start again. A
 * dependency that may still appear causes ERROR_NOT_FOUND. */
#include "agent/controllers/instance/children.h"
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/volume.h"
#include "agent/host/allocator.h"
#include "agent/host/capacity.h"
#include "agent/host/placement.h"
#include "agent/runtime/admission.h"
#include "api/quantity.h"
#include "api/status.h"
#include "base/error.h"
#include "base/text.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/sizing.h"
#include "vm/settings.h"

/* An empty name refers to nothing. */
static gboolean require_ready(const Runtime *runtime, AnyObject child, KindId kind,
                              const char *name, GError **error)
{
    if (text_is_empty(name))
        return TRUE;
    const Object *other = store_find(runtime->store, kind, object_namespace(child), name);
    g_autofree char *label = kind_label(&kinds[kind], name);
    return (other && !object_is_deleting(other) &&
            (!typed_is_set(&other->status) || condition_is_true(other, "Ready"))) ||
           fail(error, ERROR_NOT_FOUND, "%s %s", label, other ? "is not ready" : "does not exist");
}

static gboolean check_disk(const Runtime *runtime, const Volume *disk, GError **error)
{
    const VolumeClaim *claim = &disk->spec.persistent_volume_claim;
    const ObjectRef *source = &disk->spec.data_source.object_ref;
    KindId kind = source->kind ? source->kind->id : KIND_IMAGE;
    const char *name = source->name;
    const Volume *image =
        name ? as_volume(store_find(runtime->store, kind, object_namespace(disk), name)) : NULL;
    if (kind == KIND_DISK && image && disk_find_writer(runtime, image))
        return fail(error, ERROR_FAILED, "a running VM writes to virtualdisk/%s", name);
    return require_ready(runtime, disk, KIND_STORAGE_CLASS, claim->storage_class_name, error) &&
           require_ready(runtime, disk, kind, name, error) &&
           (!image || volume_check_file(runtime, image, error)) &&
           (!OR_EMPTY(image)->status.cdrom ||
            fail(error, ERROR_FAILED, "the image %s is an ISO", name)) &&
           disk_capacity(quantity_bytes(claim->size), volume_bytes(image), error);
}

static gboolean check_gpus(const Runtime *runtime, const Vm *vm, GError **error)
{
    g_autoptr(GPtrArray) names = gpu_class_names(&vm->spec.gpus);
    for (guint i = 0, same_class_count = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        same_class_count = i && g_str_equal(name, names->pdata[i - 1]) ? same_class_count + 1 : 1;
        if (!require_ready(runtime, vm, KIND_GPU_CLASS, name, error))
            return FALSE;
        const GpuClass *class =
            as_gpu_class(store_find(runtime->store, KIND_GPU_CLASS, NULL, name));
        if (same_class_count > OR_EMPTY(class)->status.total)
            return fail(error, ERROR_FAILED, "the host has too few GPUs of class %s", name);
    }
    return TRUE;
}

static gboolean check_machine(const HostState *host, const Instance *instance, const Vm *vm,
                              gboolean is_new, GError **error)
{
    if (!require_ready(host->runtime, vm, KIND_VM_CLASS, sizing_class_name(vm), error) ||
        !require_ready(host->runtime, vm, KIND_PRIORITY_CLASS, vm->spec.priority_class_name,
                       error) ||
        !check_gpus(host->runtime, vm, error))
        return FALSE;

    const char *secret = instance->spec.cloud_init.secret_name;
    if (secret && !store_find(host->runtime->store, KIND_SECRET, object_namespace(vm), secret))
        return fail(error, ERROR_NOT_FOUND, "secret/%s does not exist", secret);

    const char *address = address_name_in(vm);
    if (address &&
        !store_find(host->runtime->store, KIND_VM_ADDRESS, object_namespace(vm), address))
        return fail(error, ERROR_NOT_FOUND, "virtualmachineipaddress/%s does not exist", address);

    const VmClass *class =
        as_vm_class(store_find(host->runtime->store, KIND_VM_CLASS, NULL, sizing_class_name(vm)));
    g_autofree char *blocker =
        placement_blocker(store_host(host->runtime->store), vm, class, is_new);
    if (blocker)
        return fail(error, ERROR_FAILED, "%s", blocker);

    /* The VM's old resources become free. A VM that held none loses nothing by waiting for them. */
    g_autofree char *key = object_key(vm);
    g_autoptr(Settings) settings = settings_of(vm, class, 0);
    ResourceList held = allocator_held_by(host->allocator, key),
                 available = allocator_allocatable(host->allocator);
    if (!resources_are_zero(held))
        available = resources_max(held, resources_subtract(resources_add(available, held),
                                                           allocator_allocated(host->allocator)));
    ResourceList shortfall =
        resources_shortfall(resources_of_run(settings, host->runtime->config), available);
    g_autofree char *missing = resources_format(shortfall, shortfall);
    if (*missing)
        return fail(error, ERROR_FAILED, "the host lacks %s for it", missing);
    return resources_are_zero(held) || capacity_check_gpus(host, vm, settings, error);
}

gboolean children_can_be_created(const HostState *host, const Instance *instance,
                                 const InstanceClassSpec *spec, GError **error)
{
    g_autoptr(GPtrArray) children = expand_instance(spec, instance);
    for (guint i = 0; i < children->len; i++) {
        Object *child = children->pdata[i];
        g_autoptr(Problems) problems = problems_new();
        g_autofree char *key = object_key(child);
        g_autofree char *label = object_label(child);
        const Object *stored = store_get(host->runtime->store, key);
        KindId kind = child->kind->id;
        if (stored && !object_is_owned_by(stored, instance))
            return fail(error, ERROR_ALREADY_EXISTS,
                        "%s exists, and does not belong to this instance", label);
        if (object_is_paused(stored))
            return fail(error, ERROR_FAILED, "%s is paused", label);
        if (!admit_check(host->runtime, NULL, child, problems, error) ||
            (kind == KIND_DISK && !check_disk(host->runtime, as_volume(child), error)) ||
            (kind == KIND_VM && !check_machine(host, instance, as_vm(child), TRUE, error)))
            return FALSE;
    }
    return instance_may_be_removed(host->runtime, instance, error) &&
           instance_new_disks_fit(host->runtime, instance, spec, error);
}

gboolean children_can_be_updated(const HostState *host, const Instance *instance,
                                 const InstanceClassSpec *old_spec,
                                 const InstanceClassSpec *new_spec, GError **error)
{
    g_autoptr(GPtrArray) writes =
        children_prepare(host->runtime, instance, old_spec, new_spec, error);
    for (guint i = 0; writes && i < writes->len; i++) {
        const Object *child = writes->pdata[i];
        g_autofree char *key = object_key(child);
        KindId kind = child->kind->id;
        if ((kind == KIND_DISK && !store_get(host->runtime->store, key) &&
             !check_disk(host->runtime, as_volume(child), error)) ||
            (kind == KIND_VM && !check_machine(host, instance, as_vm(child), FALSE, error)))
            return FALSE;
    }
    return writes != NULL;
}
