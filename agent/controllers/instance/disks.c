#include "agent/controllers/instance/disks.h"

#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/storage_class.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "model/class_spec.h"
#include "model/expand.h"

static const Volume *find_volume(const Runtime *runtime, const Instance *instance, KindId kind,
                                 const char *name)
{
    return as_volume(store_find(runtime->store, kind, object_namespace(instance), name));
}

static const Volume *find_own_disk(const Runtime *runtime, const Instance *instance,
                                   const char *suffix)
{
    g_autofree char *name = expand_disk_name(instance, suffix);
    const Volume *disk = find_volume(runtime, instance, KIND_DISK, name);
    return object_is_owned_by(disk, instance) ? disk : NULL;
}

const char *instance_default_storage_class(const Runtime *runtime, const Instance *instance)
{
    g_autoptr(GArray) wanted = class_spec_disks(&instance->status.class_snapshot);
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        const Volume *disk = find_own_disk(runtime, instance, each->suffix);
        const char *name = OR_EMPTY(disk)->status.storage_class_name;
        if (name && !class_disk_storage_class(each->entry, NULL))
            return name;
    }
    return storage_class_default_name(runtime->store);
}

static gint64 current_bytes(const Runtime *runtime, const Instance *instance,
                            const ClassDisk *wanted)
{
    return disk_min_bytes(find_own_disk(runtime, instance, wanted->suffix));
}

gboolean instance_disks_would_grow(const Runtime *runtime, const Instance *instance,
                                   const InstanceClassSpec *spec)
{
    g_autoptr(GArray) wanted = class_spec_disks(spec);
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        gint64 bytes = current_bytes(runtime, instance, each);
        if (bytes && bytes < class_disk_bytes(each->entry))
            return TRUE;
    }
    return FALSE;
}

char *instance_describe_larger_disks(const Runtime *runtime, const Instance *instance,
                                     const InstanceClassSpec *spec)
{
    g_autoptr(GArray) wanted = class_spec_disks(spec);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        gint64 bytes = current_bytes(runtime, instance, each);
        if (bytes <= class_disk_bytes(each->entry))
            continue;
        g_autofree char *name = expand_disk_name(instance, each->suffix);
        g_autofree char *size = quantity_format(bytes);
        g_string_append_printf(text,
                               "%svirtualdisk/%s stays at %s, though the class asks for %s, since "
                               "a disk never shrinks",
                               text->len ? "; " : "", name, size, each->entry->size);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

static const StorageClass *class_of_new_disk(const Runtime *runtime, const ClassDisk *wanted)
{
    const char *name =
        class_disk_storage_class(wanted->entry, storage_class_default_name(runtime->store));
    return as_storage_class(store_find(runtime->store, KIND_STORAGE_CLASS, NULL, name));
}

/* A shared directory may hang, so the usage of its files is estimated from the status. */
static gint64 used_bytes(const Runtime *runtime, const Volume *volume)
{
    if (storage_class_is_shared(storage_class_of(runtime->store, volume)))
        return volume->status.preallocated ? volume_bytes(volume) : 0;
    g_auto(Disk) file = volume_file(runtime->config, volume);
    return disk_used_bytes(file.path);
}

/* Returns the space that the new disk occupies immediately after its creation. */
static gint64 initial_bytes(const Runtime *runtime, const Instance *instance,
                            const ClassDisk *wanted)
{
    const StorageClass *class = class_of_new_disk(runtime, wanted);
    const ObjectRef *image = &wanted->entry->image;
    if (storage_class_preallocates(class))
        return class_disk_bytes(wanted->entry);
    const Volume *source =
        image->kind ? find_volume(runtime, instance, image->kind->id, image->name) : NULL;
    if (!source || (volume_is_image(source) && storage_class_allows_overlays(class)))
        return 0;
    return used_bytes(runtime, source);
}

static gboolean share_file_system(const StorageClass *a, const StorageClass *b)
{
    const StorageClassStatus *first = &OR_EMPTY(a)->status, *second = &OR_EMPTY(b)->status;
    return first->has_device == second->has_device && first->device == second->device;
}

static gint64 count_freed_bytes(const Runtime *runtime, const Instance *instance,
                                const StorageClass *class)
{
    gint64 bytes = 0;
    list_foreach (name, &instance->status.disks) {
        const Volume *disk = find_volume(runtime, instance, KIND_DISK, *name);
        const StorageClass *own_class = storage_class_of(runtime->store, disk);
        if (own_class && share_file_system(own_class, class) &&
            disk_retention_by_policy(runtime, disk) == DISK_RETENTION_NONE)
            bytes += used_bytes(runtime, disk);
    }
    return bytes;
}

static gboolean check_free_space(const Runtime *runtime, const Instance *instance,
                                 const GArray *wanted, const StorageClass *class, GError **error)
{
    gint64 needed = 0, available = 0;
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        if (share_file_system(class_of_new_disk(runtime, each), class))
            needed += MIN(initial_bytes(runtime, instance, each), G_MAXINT64 - needed);
    }
    if (!storage_class_measure(runtime, class, &available, error))
        return FALSE;
    available += count_freed_bytes(runtime, instance, class);
    g_autofree char *needed_text = quantity_format_roughly(needed);
    g_autofree char *available_text = quantity_format_roughly(MAX(available, 0));
    return needed <= available ||
           fail(error, ERROR_FAILED,
                "its new disks need %s in storageclass/%s, which would have %s available; see "
                "dvpnode inspect storage",
                needed_text, object_name(class), available_text);
}

gboolean instance_new_disks_fit(const Runtime *runtime, const Instance *instance,
                                const InstanceClassSpec *spec, GError **error)
{
    g_autoptr(GArray) wanted = class_spec_disks(spec);
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        const StorageClass *class = class_of_new_disk(runtime, each);
        gint64 bytes = class_disk_bytes(each->entry);
        if (!condition_is_true(class, "Ready"))
            return fail(error, ERROR_NOT_FOUND, "the storage class of %s is not ready",
                        each->field);
        if ((bytes > current_bytes(runtime, instance, each) &&
             !storage_class_check_capacity(class, bytes, error)) ||
            !check_free_space(runtime, instance, wanted, class, error))
            return FALSE;
    }
    return TRUE;
}

gboolean instance_may_be_removed(const Runtime *runtime, const Instance *instance, GError **error)
{
    const Vm *vm = as_vm(
        store_find(runtime->store, KIND_VM, object_namespace(instance), object_name(instance)));
    if (!object_is_owned_by(vm, instance) || !vm->status.run.confirmed)
        return TRUE;
    if (vm->status.run.lost_file)
        return fail(error, ERROR_FAILED, "its guest runs on the file %s, which is gone",
                    vm->status.run.lost_file);
    list_foreach (claim, &vm->status.block_device_refs) {
        const Volume *disk = find_volume(runtime, instance, KIND_DISK, claim->name);
        if (claim->kind == &kinds[KIND_DISK] && disk &&
            (!object_is_owned_by(disk, instance) ||
             disk_retention_by_policy(runtime, disk) != DISK_RETENTION_NONE) &&
            !volume_check_file(runtime, disk, error))
            return FALSE;
    }
    return TRUE;
}

void instance_check_new_disks(const Runtime *runtime, const InstanceClassSpec *old_spec,
                              const InstanceClass *class, const char *field, Problems *problems)
{
    g_autofree char *ambiguity =
        class ? class_spec_ambiguity(old_spec, &class->spec,
                                     storage_class_default_name(runtime->store))
              : NULL;
    if (ambiguity)
        problems_add(problems, SEVERITY_ERROR, field, "%s", ambiguity);
}

/* Returns the spec of an instance or of a group's template, and otherwise NULL. */
static const InstanceSpec *instance_spec_in(AnyObject any)
{
    if (object_kind(any) == &kinds[KIND_INSTANCE_GROUP])
        return &any.instance_group->spec.template.spec;
    return object_kind(any) == &kinds[KIND_INSTANCE] ? &any.instance->spec : NULL;
}

void instance_check_class_switch(const Runtime *runtime, AnyObject before, AnyObject after,
                                 const InstanceClass *class, const char *field, Problems *problems)
{
    const InstanceSpec *old_spec = instance_spec_in(before), *new_spec = instance_spec_in(after);
    if (!old_spec || text_equal(old_spec->instance_class_name, new_spec->instance_class_name) ||
        new_spec->update_policy == UPDATE_POLICY_RECREATE)
        return;
    const InstanceClass *old_class = as_instance_class(
        store_find(runtime->store, KIND_INSTANCE_CLASS, NULL, old_spec->instance_class_name));
    gboolean is_group = object_kind(before)->id == KIND_INSTANCE_GROUP;
    instance_check_new_disks(
        runtime, is_group ? &OR_EMPTY(old_class)->spec : &before.instance->status.class_snapshot,
        class, field, problems);
}
