#include "agent/controllers/instance/children.h"

#include "agent/controllers/network/address.h"
#include "agent/controllers/storage/disk.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "api/patch.h"
#include "api/quantity.h"
#include "base/error.h"
#include "model/expand.h"

/* A disk keeps its size if the class asks for less. */
static void keep_size(const json_t *stored, json_t *updated)
{
    gint64 bytes = disk_min_bytes(json_at(stored, "status"));
    if (json_same_at(stored, updated, DISK_SIZE) ||
        quantity_round_up(quantity_bytes(json_text_at(updated, DISK_SIZE)), MIB) >= bytes)
        return;
    g_autofree char *size = quantity_format(bytes);
    json_put_text(updated, DISK_SIZE, size);
}

static json_t *merge_child(const json_t *stored, json_t *old, json_t *wanted)
{
    g_autoptr(json_t) patch = old ? patch_between(old, wanted) : json_deep_copy(wanted);
    json_t *updated = patch_merge(stored, patch);
    /* Always copied: these come from the instance, and `old` does not reflect its earlier spec. */
    static const char *const instance_fields[] = { "spec.provisioning", ("spec." ADDRESS_NAME),
                                                   "data" };
    for (size_t i = 0; i < G_N_ELEMENTS(instance_fields); i++)
        json_put(updated, instance_fields[i], json_deep_copy(json_at(wanted, instance_fields[i])));
    keep_size(stored, updated);
    return updated;
}

/* Appends the child to `writes` if it has to be created or updated. */
static gboolean prepare_child(const Agent *agent, const json_t *instance,
                              const json_t *old_children, json_t *wanted, json_t *writes,
                              GError **error)
{
    g_autoptr(Problems) problems = problems_new();
    g_autofree char *key = object_key(wanted);
    g_autofree char *label = object_label(wanted);
    json_t *stored = store_get(agent->store, key);
    if (!stored)
        return admit_create(agent, wanted, problems, error) && !json_array_append(writes, wanted);
    if (!object_is_owned_by(stored, instance))
        return fail(error, ERROR_ALREADY_EXISTS, "%s exists, and does not belong to this instance",
                    label);

    json_t *old = object_find_in(old_children, object_kind(wanted)->id, object_name(wanted));
    g_autoptr(json_t) updated = merge_child(stored, old, wanted);
    if (json_same(updated, stored))
        return TRUE;
    if (!admit_update(agent, stored, updated, problems, error))
        return FALSE;
    if (!json_same(updated, stored))
        json_array_append(writes, updated);
    return TRUE;
}

static void remove_unused_secret(Agent *agent, const json_t *instance, const json_t *children)
{
    g_autofree char *name = expand_secret_name(instance);
    json_t *secret = store_find(agent->store, KIND_SECRET, object_namespace(instance), name);
    if (secret && object_is_owned_by(secret, instance) &&
        !object_find_in(children, KIND_SECRET, name) &&
        !json_text_is(instance, "spec.cloudInit.secretName", name))
        deletion_request(agent, secret, FALSE);
}

static json_t *prepare_children(const Agent *agent, const json_t *instance,
                                const json_t *old_children, const json_t *children, GError **error)
{
    g_autoptr(json_t) writes = json_array();
    size_t i;
    json_t *child;
    json_array_foreach (children, i, child)
        if (!prepare_child(agent, instance, old_children, child, writes, error))
            return NULL;
    return g_steal_pointer(&writes);
}

json_t *children_prepare(const Agent *agent, const json_t *instance, const json_t *old_spec,
                         const json_t *new_spec, GError **error)
{
    g_autoptr(json_t) old_children = expand_instance(old_spec, instance);
    g_autoptr(json_t) children = expand_instance(new_spec, instance);
    return prepare_children(agent, instance, old_children, children, error);
}

gboolean children_apply(Agent *agent, const json_t *instance, const json_t *old_spec,
                        const json_t *new_spec, json_t *disk_names, GError **error)
{
    g_autoptr(json_t) children = expand_instance(new_spec, instance);
    g_autoptr(json_t) old_children =
        old_spec == new_spec ? json_incref(children) : expand_instance(old_spec, instance);
    g_autoptr(json_t) writes = prepare_children(agent, instance, old_children, children, error);
    if (!writes)
        return FALSE;

    size_t i;
    json_t *child;
    json_array_foreach (writes, i, child)
        store_put(agent->store, child);
    json_array_foreach (children, i, child)
        if (object_kind(child)->id == KIND_DISK &&
            !json_array_has_text(disk_names, object_name(child)))
            json_array_append_new(disk_names, json_string(object_name(child)));
    remove_unused_secret(agent, instance, children);
    return TRUE;
}

void children_link(const json_t *instance, const json_t *class_spec, Links *links)
{
    g_autoptr(json_t) children = expand_instance(class_spec, instance);
    size_t i;
    json_t *child;
    json_array_foreach (children, i, child)
        links_add(links, LINK_FOLLOWS, object_key(child));
}
