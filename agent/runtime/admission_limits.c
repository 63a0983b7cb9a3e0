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
static GPtrArray *list_siblings(const Store *store, const json_t *operation)
{
    g_autoptr(GPtrArray) all =
        store_list_packed(store, KIND_VM_OPERATION, object_namespace(operation), NULL);
    GPtrArray *siblings = g_ptr_array_new_with_free_func(json_release);
    for (guint i = 0; i < all->len; i++) {
        g_autoptr(json_t) each = packed_read(all->pdata[i]);
        if (json_same_at(each, operation, "spec.virtualMachineName") && !object_is_paused(each) &&
            !json_array_size(json_at(each, "metadata.finalizers")))
            g_ptr_array_add(siblings, g_steal_pointer(&each));
    }
    return siblings;
}

static gboolean is_exempt_operation(const Store *store, const json_t *object)
{
    if (object_kind(object)->id != KIND_VM_OPERATION || size_of(object) > MAX_EXEMPT_BYTES ||
        object_is_paused(object) || json_array_size(json_at(object, "metadata.finalizers")) ||
        !store_find(store, KIND_VM, object_namespace(object),
                    json_text_at(object, "spec.virtualMachineName")))
        return FALSE;
    g_autoptr(GPtrArray) siblings = list_siblings(store, object);
    unsigned same_type = 0;
    for (guint i = 0; i < siblings->len; i++)
        same_type += !json_at(siblings->pdata[i], "status.finishedAt") &&
                     json_same_at(siblings->pdata[i], object, "spec.type");
    return same_type < MAX_EXEMPT_OPERATIONS;
}

static gboolean is_full(StoreSize size)
{
    return size.objects >= MAX_OBJECTS || size.bytes >= MAX_BYTES;
}

gboolean admit_growth(const Agent *agent, const json_t *before, const json_t *after, GError **error)
{
    StoreSize size = store_size(agent->store);
    if (before ? size.bytes < MAX_BYTES || size_of(after) <= size_of(before) ||
                     size_without_control_fields(after) <= size_without_control_fields(before)
               : !is_full(size) || is_exempt_operation(agent->store, after))
        return TRUE;
    if (!before && size.objects >= MAX_OBJECTS)
        return fail(error, ERROR_FORBIDDEN,
                    "the agent has 100,000 objects, events included, and takes no more; Events and "
                    "finished operations expire, which frees space");
    return fail(error, ERROR_FORBIDDEN,
                "the agent's objects take up 256 MiB, and may not grow; large user data and "
                "Secrets take the most");
}

void admit_evict_old_operation(Agent *agent, const json_t *object)
{
    if (object_kind(object)->id != KIND_VM_OPERATION || !is_full(store_size(agent->store)))
        return;
    g_autoptr(GPtrArray) siblings = list_siblings(agent->store, object);
    json_t *oldest = NULL;
    unsigned finished = 0;
    for (guint i = 0; i < siblings->len; i++) {
        json_t *each = siblings->pdata[i];
        if (!json_at(each, "status.finishedAt") || object_is_deleting(each))
            continue;
        finished++;
        if (!oldest || object_version(each) < object_version(oldest))
            oldest = each;
    }
    /* The latest operations are kept, because their clients may not have read the result yet. */
    if (finished >= MAX_EXEMPT_OPERATIONS)
        deletion_request(agent, oldest, FALSE);
}
