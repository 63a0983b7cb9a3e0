#include "agent/controllers/instance/children.h"

#include "agent/controllers/network/address.h"
#include "agent/controllers/storage/disk.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "api/patch.h"
#include "api/quantity.h"
#include "base/error.h"
#include "model/expand.h"

/* A class that asks for less than a disk has leaves it as it is. */
static void keep_size(const json_t *stored, json_t *updated)
{
    gint64 bytes = disk_min_bytes(json_at(stored, "status"));
    if (json_same_at(stored, updated, DISK_SIZE) ||
        quantity_round_up(quantity_bytes(json_text_at(updated, DISK_SIZE)), MIB) >= bytes)
        return;
    g_autofree char *size = quantity_format(bytes);
    json_put_text(updated, DISK_SIZE, size);
}

static json_t *updated_part(const json_t *stored, json_t *old, json_t *wanted)
{
    g_autoptr(json_t) patch = old ? patch_between(old, wanted) : json_deep_copy(wanted);
    json_t *updated = patch_merge(stored, patch);
    /* These come from the instance, whose earlier spec `old` does not show. */
    static const char *const own[] = { "spec.provisioning", ("spec." ADDRESS_NAME), "data" };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        json_put(updated, own[i], json_deep_copy(json_at(wanted, own[i])));
    keep_size(stored, updated);
    return updated;
}

/* Adds to `writes` what has to be stored for this part. */
static gboolean prepare_part(const Agent *agent, const json_t *instance, const json_t *old_parts,
                             json_t *wanted, json_t *writes, GError **error)
{
    g_autoptr(Problems) problems = problems_new();
    g_autofree char *key = object_key(wanted);
    g_autofree char *label = object_label(wanted);
    json_t *stored = store_get(agent->store, key);
    if (!stored)
        return admit_create(agent, wanted, problems, error) && !json_array_append(writes, wanted);
    if (!object_is_owned_by(stored, instance))
        return fail(error, ERROR_ALREADY_EXISTS, "%s exists, and is not this instance's", label);

    json_t *old = object_find_in(old_parts, object_kind(wanted)->id, object_name(wanted));
    g_autoptr(json_t) updated = updated_part(stored, old, wanted);
    if (json_same(updated, stored))
        return TRUE;
    if (!admit_update(agent, stored, updated, problems, error))
        return FALSE;
    if (!json_same(updated, stored))
        json_array_append(writes, updated);
    return TRUE;
}

static void remove_unused_secret(Agent *agent, const json_t *instance, const json_t *parts)
{
    g_autofree char *name = expand_secret_name(instance);
    json_t *secret = store_find(agent->store, KIND_SECRET, object_namespace(instance), name);
    if (secret && object_is_owned_by(secret, instance) &&
        !object_find_in(parts, KIND_SECRET, name) &&
        !json_text_is(instance, "spec.cloudInit.secretName", name))
        deletion_request(agent, secret, FALSE);
}

static json_t *prepare_parts(const Agent *agent, const json_t *instance, const json_t *old_parts,
                             const json_t *parts, GError **error)
{
    g_autoptr(json_t) writes = json_array();
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part)
        if (!prepare_part(agent, instance, old_parts, part, writes, error))
            return NULL;
    return g_steal_pointer(&writes);
}

json_t *children_prepare(const Agent *agent, const json_t *instance, const json_t *old_spec,
                         const json_t *new_spec, GError **error)
{
    g_autoptr(json_t) old_parts = expand_instance(old_spec, instance);
    g_autoptr(json_t) parts = expand_instance(new_spec, instance);
    return prepare_parts(agent, instance, old_parts, parts, error);
}

gboolean children_apply(Agent *agent, const json_t *instance, const json_t *old_spec,
                        const json_t *new_spec, json_t *disk_names, GError **error)
{
    g_autoptr(json_t) parts = expand_instance(new_spec, instance);
    g_autoptr(json_t) old_parts =
        old_spec == new_spec ? json_incref(parts) : expand_instance(old_spec, instance);
    g_autoptr(json_t) writes = prepare_parts(agent, instance, old_parts, parts, error);
    if (!writes)
        return FALSE;

    size_t i;
    json_t *part;
    json_array_foreach (writes, i, part)
        store_put(agent->store, part);
    json_array_foreach (parts, i, part)
        if (object_kind(part)->id == KIND_DISK &&
            !json_array_has_text(disk_names, object_name(part)))
            json_array_append_new(disk_names, json_string(object_name(part)));
    remove_unused_secret(agent, instance, parts);
    return TRUE;
}

void children_link(const json_t *instance, const json_t *class_spec, Links *links)
{
    g_autoptr(json_t) parts = expand_instance(class_spec, instance);
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part)
        links_add(links, LINK_FOLLOWS, object_key(part));
}
