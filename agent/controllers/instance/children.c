#include "agent/controllers/instance/children.h"

#include "agent/controllers/storage/disk.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "api/patch.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "model/class_spec.h"
#include "model/expand.h"

/* A disk keeps its size if the class asks for less. */
static void keep_size(const Volume *stored, Volume *updated)
{
    VolumeClaim *claim = &updated->spec.persistent_volume_claim;
    gint64 bytes = disk_min_bytes(stored);
    if (!text_equal(stored->spec.persistent_volume_claim.size, claim->size) &&
        quantity_round_up(quantity_bytes(claim->size), MIB) < bytes)
        text_take(&claim->size, quantity_format(bytes));
}

/* Returns a copy of `stored` with the changes from `old`, which may be NULL, to `wanted`. */
static Object *apply_changes(const Object *stored, const Object *old, const Object *wanted)
{
    if (object_equal(old, wanted))
        return object_copy(stored);
    g_autoptr(json_t) before = object_to_json(old);
    g_autoptr(json_t) after = object_to_json(wanted);
    /* Without the map, dropping the class's last annotation would remove those set by others. */
    if (old && old->metadata.annotations.len && !wanted->metadata.annotations.len)
        json_put(after, "metadata.annotations", json_object());
    g_autoptr(json_t) patch = patch_between(before, after);
    g_autoptr(json_t) current = object_to_json(stored);
    g_autoptr(json_t) merged = patch_merge(current, patch);
    return object_from_json(merged);
}

static Object *merge_child(const Object *stored, const Object *old, const Object *wanted)
{
    Object *updated = apply_changes(stored, old, wanted);
    /* The instance's own fields are always copied, as `old` does not reflect its earlier spec. */
    if (wanted->kind->id == KIND_VM) {
        VmSpec *spec = &as_vm(updated)->spec;
        typed_set(&spec->provisioning, &as_vm(wanted)->spec.provisioning);
        text_set(&spec->virtual_machine_ip_address_name, address_name_in(wanted));
    } else if (wanted->kind->id == KIND_SECRET) {
        typed_set(&as_secret(updated)->data, &as_secret(wanted)->data);
    } else {
        keep_size(as_volume(stored), as_volume(updated));
    }
    return updated;
}

/* Appends the child to `writes` if it has to be created or updated. */
static gboolean prepare_child(const Runtime *runtime, const Instance *instance,
                              const GPtrArray *old_children, Object *wanted, GPtrArray *writes,
                              GError **error)
{
    g_autoptr(Problems) problems = problems_new();
    g_autofree char *key = object_key(wanted);
    g_autofree char *label = object_label(wanted);
    const Object *stored = store_get(runtime->store, key);
    if (!stored) {
        g_ptr_array_add(writes, object_ref(wanted));
        return admit_create(runtime, wanted, problems, error);
    }
    if (!object_is_owned_by(stored, instance))
        return fail(error, ERROR_ALREADY_EXISTS, "%s exists, and does not belong to this instance",
                    label);

    const Object *old = object_find_in(old_children, wanted->kind->id, object_name(wanted));
    g_autoptr(Object) updated = merge_child(stored, old, wanted);
    if (object_equal(updated, stored))
        return TRUE;
    if (!admit_update(runtime, stored, updated, problems, error))
        return FALSE;
    if (!object_equal(updated, stored))
        g_ptr_array_add(writes, g_steal_pointer(&updated));
    return TRUE;
}

static void remove_unused_secret(Runtime *runtime, const Instance *instance,
                                 const GPtrArray *children)
{
    g_autofree char *name = expand_secret_name(instance);
    const Object *secret =
        store_find(runtime->store, KIND_SECRET, object_namespace(instance), name);
    if (object_is_owned_by(secret, instance) && !object_find_in(children, KIND_SECRET, name) &&
        !text_equal(instance->spec.cloud_init.secret_name, name))
        deletion_request(runtime, secret, FALSE);
}

static GPtrArray *prepare_children(const Runtime *runtime, const Instance *instance,
                                   const GPtrArray *old_children, const GPtrArray *children,
                                   GError **error)
{
    g_autoptr(GPtrArray) writes = object_array_new();
    for (guint i = 0; i < children->len; i++)
        if (!prepare_child(runtime, instance, old_children, children->pdata[i], writes, error))
            return NULL;
    return g_steal_pointer(&writes);
}

GPtrArray *children_prepare(const Runtime *runtime, const Instance *instance,
                            const InstanceClassSpec *old_spec, const InstanceClassSpec *new_spec,
                            GError **error)
{
    g_autoptr(GPtrArray) old_children = expand_instance(old_spec, instance);
    g_autoptr(GPtrArray) children = expand_instance(new_spec, instance);
    return prepare_children(runtime, instance, old_children, children, error);
}

gboolean children_apply(Runtime *runtime, const Instance *instance,
                        const InstanceClassSpec *old_spec, const InstanceClassSpec *new_spec,
                        TextList *disk_names, GError **error)
{
    g_autoptr(GPtrArray) children = expand_instance(new_spec, instance);
    g_autoptr(GPtrArray) old_children =
        old_spec == new_spec ? g_ptr_array_ref(children) : expand_instance(old_spec, instance);
    g_autoptr(GPtrArray) writes =
        prepare_children(runtime, instance, old_children, children, error);
    if (!writes)
        return FALSE;

    for (guint i = 0; i < writes->len; i++)
        store_put(runtime->store, (Object *)writes->pdata[i]);
    for (guint i = 0; i < children->len; i++) {
        const Object *child = children->pdata[i];
        if (child->kind->id == KIND_DISK && !texts_contain(disk_names, object_name(child)))
            texts_add(disk_names, object_name(child));
    }
    remove_unused_secret(runtime, instance, children);
    return TRUE;
}

static void follow_child(const Instance *instance, KindId kind, const char *name, Links *links)
{
    links_add(links, LINK_FOLLOWS, object_key_for(kind, object_namespace(instance), name));
}

/* This runs for each write of an instance, so it avoids expand_instance. */
void children_link(const Instance *instance, const InstanceClassSpec *class_spec, Links *links)
{
    g_autoptr(GArray) disks = class_spec_disks(class_spec);
    for (guint i = 0; i < disks->len; i++) {
        g_autofree char *name =
            expand_disk_name(instance, g_array_index(disks, ClassDisk, i).suffix);
        follow_child(instance, KIND_DISK, name, links);
    }
    if (instance->spec.cloud_init.user_data || instance->spec.cloud_init.user_data_base64) {
        g_autofree char *name = expand_secret_name(instance);
        follow_child(instance, KIND_SECRET, name, links);
    }
    follow_child(instance, KIND_VM, object_name(instance), links);
}
