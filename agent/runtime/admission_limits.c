/* The limits on the store's size, and the exemptions from them. Each exemption is bounded per
 * object or per VM, so none allows unlimited growth. */
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "base/error.h"
#include "model/annotations.h"

enum {
    MAX_OBJECTS = 100 * 1000,
    MAX_BYTES = 256 * 1024 * 1024,
    MAX_EXEMPT_BYTES = 4096,
    /* Per VM. Applies to its finished operations, and to its unfinished ones of each type. */
    MAX_EXEMPT_OPERATIONS = 4,
};

/* The fields that stop a VM, cordon or drain the host, or pause a rollout. The last two entries
 * change as a side effect of the others. */
static const struct {
    const char *path, *key;
} control_fields[] = {
    { "spec", "runPolicy" },
    { "spec.virtualMachine", "runPolicy" },
    { "spec", "unschedulable" },
    { "spec", "taints" },
    { "spec.rollout", "paused" },
    { "metadata", "generation" },
    { "metadata.annotations", "dvpnode.io/applied-keys" },
};

static size_t size_of(const json_t *value)
{
    return value ? json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) : 0;
}

static void drop_if_small(json_t *object, const char *path, const char *key)
{
    /* A missing map must have the same size as a map that has only this key. */
    if (!json_at(object, path))
        json_put(object, path, json_object());
    if (size_of(json_object_get(json_at(object, path), key)) <= MAX_EXEMPT_BYTES)
        json_object_del(json_at(object, path), key);
}

static size_t size_without_control_fields(const json_t *object)
{
    g_autoptr(json_t) rest = json_deep_copy(object);
    for (size_t i = 0; i < G_N_ELEMENTS(control_fields); i++)
        drop_if_small(rest, control_fields[i].path, control_fields[i].key);
    const char *key;
    json_t *value;
    json_object_foreach (json_at(object, "metadata.annotations"), key, value)
        if (annotation_is_control(key))
            drop_if_small(rest, "metadata.annotations", key);
    return size_of(rest);
}

/* Returns the stored operations on the same VM, except those that are paused or have finalizers. */
static GPtrArray *list_siblings(const Store *store, const Operation *operation)
{
    g_autoptr(GPtrArray) all = store_list(store, KIND_VM_OPERATION, object_namespace(operation));
    GPtrArray *siblings = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        Operation *each = all->pdata[i];
        if (g_str_equal(each->spec.virtual_machine_name, operation->spec.virtual_machine_name) &&
            !object_is_paused(each) && !each->metadata.finalizers.len)
            g_ptr_array_add(siblings, each);
    }
    return siblings;
}

static gboolean is_exempt_operation(const Store *store, const Operation *operation)
{
    g_autoptr(json_t) json = object_to_json(operation);
    if (size_of(json) > MAX_EXEMPT_BYTES || object_is_paused(operation) ||
        operation->metadata.finalizers.len ||
        !store_find(store, KIND_VM, object_namespace(operation),
                    operation->spec.virtual_machine_name))
        return FALSE;
    g_autoptr(GPtrArray) siblings = list_siblings(store, operation);
    unsigned same_type = 0;
    for (guint i = 0; i < siblings->len; i++) {
        const Operation *each = siblings->pdata[i];
        same_type += !each->status.finished_at && each->spec.type == operation->spec.type;
    }
    return same_type < MAX_EXEMPT_OPERATIONS;
}

static gboolean grows(const Object *before, const Object *after)
{
    g_autoptr(json_t) old = object_to_json(before), new = object_to_json(after);
    return size_of(new) > size_of(old) &&
           size_without_control_fields(new) > size_without_control_fields(old);
}

static gboolean is_full(StoreSize size)
{
    return size.objects >= MAX_OBJECTS || size.bytes >= MAX_BYTES;
}

gboolean admit_growth(const Runtime *runtime, AnyObject before, AnyObject after, GError **error)
{
    StoreSize size = store_size(runtime->store);
    if (before.object ? size.bytes < MAX_BYTES || !grows(before.object, after.object)
                      : !is_full(size) || (after.object->kind->id == KIND_VM_OPERATION &&
                                           is_exempt_operation(runtime->store, after.operation)))
        return TRUE;
    if (!before.object && size.objects >= MAX_OBJECTS)
        return fail(error, ERROR_FORBIDDEN,
                    "the agent has 100,000 objects, events included, and takes no more; Events and "
                    "finished operations expire, which frees space");
    return fail(error, ERROR_FORBIDDEN,
                "the agent's objects take up 256 MiB, and may not grow; large user data and "
                "Secrets take the most");
}

void admit_evict_old_operation(Runtime *runtime, AnyObject object)
{
    if (object_kind(object)->id != KIND_VM_OPERATION || !is_full(store_size(runtime->store)))
        return;
    g_autoptr(GPtrArray) siblings = list_siblings(runtime->store, object.operation);
    const Operation *oldest = NULL;
    unsigned finished = 0;
    for (guint i = 0; i < siblings->len; i++) {
        const Operation *each = siblings->pdata[i];
        if (!each->status.finished_at || object_is_deleting(each))
            continue;
        finished++;
        if (!oldest || object_version(each) < object_version(oldest))
            oldest = each;
    }
    /* The latest operations are kept, because their clients may not have read the result yet. */
    if (finished >= MAX_EXEMPT_OPERATIONS)
        deletion_request(runtime, oldest, FALSE);
}
