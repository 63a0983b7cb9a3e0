#include "agent/controllers/instance/disks.h"

#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/storage_class.h"
#include "api/quantity.h"
#include "base/error.h"
#include "model/class_spec.h"
#include "model/expand.h"

static json_t *find_own_disk(const Agent *agent, const json_t *instance, const char *suffix)
{
    g_autofree char *name = expand_disk_name(instance, suffix);
    json_t *disk = store_find(agent->store, KIND_DISK, object_namespace(instance), name);
    return object_is_owned_by(disk, instance) ? disk : NULL;
}

const char *instance_default_storage_class(const Agent *agent, const json_t *instance)
{
    g_autoptr(GArray) wanted = class_spec_disks(json_at(instance, "status.classSnapshot"));
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        const char *name =
            json_text_at(find_own_disk(agent, instance, each->suffix), "status.storageClassName");
        if (name && !class_disk_storage_class(each->entry, NULL))
            return name;
    }
    return storage_class_default(agent->store);
}

static gint64 current_bytes(const Agent *agent, const json_t *instance, const ClassDisk *wanted)
{
    return disk_min_bytes(json_at(find_own_disk(agent, instance, wanted->suffix), "status"));
}

gboolean instance_disks_would_grow(const Agent *agent, const json_t *instance, const json_t *spec)
{
    g_autoptr(GArray) wanted = class_spec_disks(spec);
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        gint64 bytes = current_bytes(agent, instance, each);
        if (bytes && bytes < class_disk_bytes(each->entry))
            return TRUE;
    }
    return FALSE;
}

char *instance_describe_larger_disks(const Agent *agent, const json_t *instance, const json_t *spec)
{
    g_autoptr(GArray) wanted = class_spec_disks(spec);
    g_autoptr(json_t) clauses = json_array();
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        gint64 bytes = current_bytes(agent, instance, each);
        if (bytes <= class_disk_bytes(each->entry))
            continue;
        g_autofree char *name = expand_disk_name(instance, each->suffix);
        g_autofree char *size = quantity_format(bytes);
        json_array_append_new(clauses,
                              json_sprintf("virtualdisk/%s stays at %s, though the class asks for "
                                           "%s, since a disk never shrinks",
                                           name, size, json_text_at(each->entry, "size")));
    }
    return json_array_size(clauses) ? json_join_texts(clauses, "; ") : NULL;
}

static json_t *class_of_new_disk(const Agent *agent, const ClassDisk *wanted)
{
    return store_find(agent->store, KIND_STORAGE_CLASS, NULL,
                      class_disk_storage_class(wanted->entry, storage_class_default(agent->store)));
}

/* A shared directory may hang, so the usage of its files is estimated from the status. */
static gint64 used_bytes(const Agent *agent, const json_t *volume)
{
    json_t *status = json_at(volume, "status");
    if (storage_class_is_shared(storage_class_of(agent->store, status)))
        return json_at(status, "preallocated") ? volume_bytes(status) : 0;
    g_auto(Disk) file = volume_file(agent->config, volume, status);
    return disk_used_bytes(file.path);
}

/* Returns the space that the new disk occupies immediately after its creation. */
static gint64 initial_bytes(const Agent *agent, const json_t *instance, const ClassDisk *wanted)
{
    json_t *class = class_of_new_disk(agent, wanted), *image = json_at(wanted->entry, "image");
    if (storage_class_preallocates(class))
        return class_disk_bytes(wanted->entry);
    json_t *source = image ? store_find(agent->store, object_kind(image)->id,
                                        object_namespace(instance), json_text_at(image, "name"))
                           : NULL;
    if (!source || (volume_is_image(source) && storage_class_allows_overlays(class)))
        return 0;
    return used_bytes(agent, source);
}

static gboolean share_file_system(const json_t *a, const json_t *b)
{
    return json_same_at(a, b, "status.device");
}

static gint64 count_freed_bytes(const Agent *agent, const json_t *instance, const json_t *class)
{
    gint64 bytes = 0;
    size_t i;
    json_t *name;
    json_array_foreach (json_at(instance, "status.disks"), i, name) {
        json_t *disk = store_find(agent->store, KIND_DISK, object_namespace(instance),
                                  json_string_value(name));
        json_t *own_class = storage_class_of(agent->store, json_at(disk, "status"));
        if (own_class && share_file_system(own_class, class) &&
            disk_retention_by_policy(agent, disk) == DISK_RETENTION_NONE)
            bytes += used_bytes(agent, disk);
    }
    return bytes;
}

static gboolean check_free_space(const Agent *agent, const json_t *instance, const GArray *wanted,
                                 const json_t *class, GError **error)
{
    gint64 needed = 0, available = 0;
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        if (share_file_system(class_of_new_disk(agent, each), class))
            needed += MIN(initial_bytes(agent, instance, each), G_MAXINT64 - needed);
    }
    if (!storage_class_measure(agent, class, &available, error))
        return FALSE;
    available += count_freed_bytes(agent, instance, class);
    g_autofree char *needed_text = quantity_format_roughly(needed);
    g_autofree char *available_text = quantity_format_roughly(MAX(available, 0));
    return needed <= available ||
           fail(error, ERROR_FAILED,
                "its new disks need %s in storageclass/%s, which would have %s available; see "
                "dvpnode inspect storage",
                needed_text, object_name(class), available_text);
}

gboolean instance_new_disks_fit(const Agent *agent, const json_t *instance, const json_t *spec,
                                GError **error)
{
    g_autoptr(GArray) wanted = class_spec_disks(spec);
    for (guint i = 0; i < wanted->len; i++) {
        const ClassDisk *each = &g_array_index(wanted, ClassDisk, i);
        json_t *class = class_of_new_disk(agent, each);
        gint64 bytes = class_disk_bytes(each->entry);
        if (!condition_is_true(json_at(class, "status"), "Ready"))
            return fail(error, ERROR_NOT_FOUND, "the storage class of %s is not ready",
                        each->field);
        if ((bytes > current_bytes(agent, instance, each) &&
             !storage_class_check_capacity(class, bytes, error)) ||
            !check_free_space(agent, instance, wanted, class, error))
            return FALSE;
    }
    return TRUE;
}

gboolean instance_may_be_removed(const Agent *agent, const json_t *instance, GError **error)
{
    const char *namespace = object_namespace(instance);
    json_t *vm = store_find(agent->store, KIND_VM, namespace, object_name(instance));
    if (!object_is_owned_by(vm, instance) || !json_at(vm, "status.run.confirmed"))
        return TRUE;
    if (json_at(vm, "status.run.lostFile"))
        return fail(error, ERROR_FAILED, "its guest runs on the file %s, which is gone",
                    json_text_at(vm, "status.run.lostFile"));
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(vm, "status.blockDeviceRefs"), i, claim) {
        json_t *disk = store_find(agent->store, KIND_DISK, namespace, json_text_at(claim, "name"));
        if (object_kind(claim)->id == KIND_DISK && disk &&
            (!object_is_owned_by(disk, instance) ||
             disk_retention_by_policy(agent, disk) != DISK_RETENTION_NONE) &&
            !volume_check_file(agent, disk, error))
            return FALSE;
    }
    return TRUE;
}

void instance_check_new_disks(const Agent *agent, const json_t *old_spec, const json_t *class,
                              const char *field, Problems *problems)
{
    g_autofree char *ambiguity = class ? class_spec_ambiguity(old_spec, json_at(class, "spec"),
                                                              storage_class_default(agent->store))
                                       : NULL;
    if (ambiguity)
        problems_add(problems, SEVERITY_ERROR, field, "%s", ambiguity);
}

void instance_check_class_switch(const Agent *agent, const json_t *before, const json_t *after,
                                 const json_t *class, const char *field, Problems *problems)
{
    gboolean is_group = object_kind(after)->id == KIND_INSTANCE_GROUP;
    const char *path = is_group ? "spec.template.spec" : "spec";
    json_t *old_spec = json_at(before, path), *new_spec = json_at(after, path);
    if (!old_spec || json_same_at(old_spec, new_spec, "instanceClassName") ||
        json_text_is(new_spec, "updatePolicy", "Recreate"))
        return;
    json_t *old_class = store_find(agent->store, KIND_INSTANCE_CLASS, NULL,
                                   json_text_at(old_spec, "instanceClassName"));
    instance_check_new_disks(
        agent, is_group ? json_at(old_class, "spec") : json_at(before, "status.classSnapshot"),
        class, field, problems);
}
