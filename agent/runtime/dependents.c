#include "agent/runtime/dependents.h"

#include "agent/runtime/builtins.h"
#include "agent/runtime/reconcile.h"
#include "api/propagation.h"
#include "group/member.h"
#include "model/membership.h"

gboolean dependents_are_children(const json_t *owner)
{
    KindId kind = object_kind(owner)->id;
    return kind == KIND_INSTANCE || kind == KIND_INSTANCE_GROUP;
}

static gboolean is_plain_event(const json_t *object)
{
    return object_kind(object)->id == KIND_EVENT &&
           !json_array_size(json_at(object, "metadata.finalizers"));
}

/* Lists either the owner's plain Events or all its other dependents. The UID is checked too,
 * because a reference may be to an earlier object of the same name. */
static GPtrArray *list_dependents(const Agent *agent, const json_t *owner, gboolean events)
{
    g_autofree char *key = object_key(owner);
    g_autoptr(GPtrArray) keys = relations_sources(agent->relations, key, LINK_OWNED_BY);
    GPtrArray *dependents = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++) {
        json_t *dependent = store_get(agent->store, keys->pdata[i]);
        if (object_is_owned_by(dependent, owner) && !g_str_equal(keys->pdata[i], key) &&
            is_plain_event(dependent) == events)
            g_ptr_array_add(dependents, dependent);
    }
    return dependents;
}

static void disown(Agent *agent, const json_t *dependent, const json_t *owner)
{
    g_autoptr(json_t) updated = object_copy_with_metadata(dependent);
    if (object_kind(owner)->id == KIND_INSTANCE_GROUP)
        membership_end(updated);
    object_drop_owner(updated, object_uid(owner));
    store_put(agent->store, updated);
}

static gboolean waits_for_dependents(const json_t *object)
{
    return object_is_deleting(object) && object_has_finalizer(object, FOREGROUND_FINALIZER);
}

/* An owner of a kind that the agent does not serve is assumed to exist. */
static gboolean has_other_owner(const Agent *agent, const json_t *dependent, const json_t *owner)
{
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(dependent, "metadata.ownerReferences"), i, reference) {
        const Kind *kind = object_kind(reference);
        if (!kind)
            return TRUE;
        json_t *other = store_find(agent->store, kind->id, object_namespace(dependent),
                                   json_text_at(reference, "name"));
        if (other && json_text_is(reference, "uid", object_uid(other)) &&
            !json_text_is(reference, "uid", object_uid(owner)) &&
            (!waits_for_dependents(other) || object_is_paused(other)))
            return TRUE;
    }
    return FALSE;
}

/* Objects in an ownership cycle would wait for each other forever. */
static void break_cycle(json_t *marked, const GPtrArray *dependents)
{
    gboolean may_be_in_cycle = FALSE;
    for (guint i = 0; i < dependents->len; i++)
        may_be_in_cycle |= waits_for_dependents(dependents->pdata[i]);
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(marked, "metadata.ownerReferences"), i, reference)
        if (may_be_in_cycle && json_is_true(json_at(reference, "blockOwnerDeletion")))
            json_put(reference, "blockOwnerDeletion", json_false());
}

/* A foreground deletion propagates to the dependent, unless that has the `orphan` finalizer. */
static void mark_for_deletion(Agent *agent, const json_t *dependent, const json_t *owner)
{
    if (object_is_deleting(dependent))
        return;
    g_autoptr(GPtrArray) its_dependents =
        waits_for_dependents(owner) && !object_has_finalizer(dependent, ORPHAN_FINALIZER)
            ? list_dependents(agent, dependent, FALSE)
            : g_ptr_array_new();
    g_autoptr(json_t) marked = propagation_mark(
        dependent, its_dependents->len ? PROPAGATION_FOREGROUND : PROPAGATION_DEFAULT);
    break_cycle(marked, its_dependents);
    store_put(agent->store, marked);
}

static gboolean is_protected_from(const Agent *agent, const json_t *dependent, const json_t *owner)
{
    const Reconciler *reconciler = reconciler_of(agent, dependent);
    if (reconciler->is_protected && reconciler->is_protected(agent, dependent))
        return TRUE;
    return object_kind(owner)->id == KIND_INSTANCE_GROUP && !object_is_deleting(dependent) &&
           member_read_removal(dependent) == REMOVAL_NEVER;
}

/* Returns the dependent whose progress is more informative, such as a VM rather than its disks. */
static json_t *pick_for_report(json_t *first, json_t *second)
{
    return !first || object_kind(second)->id < object_kind(first)->id ? second : first;
}

json_t *dependents_delete(Agent *agent, const json_t *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(agent, owner, FALSE);
    json_t *remaining = NULL;
    for (guint i = 0; i < dependents->len; i++) {
        json_t *dependent = dependents->pdata[i];
        if (builtins_include(dependent) || has_other_owner(agent, dependent, owner) ||
            is_protected_from(agent, dependent, owner)) {
            disown(agent, dependent, owner);
            continue;
        }
        mark_for_deletion(agent, dependent, owner);
        remaining = pick_for_report(remaining, dependent);
    }
    return remaining;
}

static gboolean blocks_owner_deletion(const Agent *agent, const json_t *dependent,
                                      const json_t *owner)
{
    if (dependents_are_children(owner))
        return TRUE;
    /* A dependent that the owner holds, such as a VM's disk, must be deleted after the owner. */
    g_autofree char *key = object_key(dependent);
    g_autofree char *owner_key = object_key(owner);
    g_autoptr(GPtrArray) holders = relations_sources(agent->relations, key, LINK_HOLDS);
    if (g_ptr_array_find_with_equal_func(holders, owner_key, g_str_equal, NULL))
        return FALSE;
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(dependent, "metadata.ownerReferences"), i, reference)
        if (json_text_is(reference, "uid", object_uid(owner)))
            return json_is_true(json_at(reference, "blockOwnerDeletion"));
    return FALSE;
}

json_t *dependents_find_blocking(const Agent *agent, const json_t *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(agent, owner, FALSE);
    json_t *blocking = NULL;
    for (guint i = 0; i < dependents->len; i++)
        if (blocks_owner_deletion(agent, dependents->pdata[i], owner))
            blocking = pick_for_report(blocking, dependents->pdata[i]);
    return blocking;
}

void dependents_orphan(Agent *agent, const json_t *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(agent, owner, FALSE);
    for (guint i = 0; i < dependents->len; i++)
        disown(agent, dependents->pdata[i], owner);
}

void dependents_remove_events(Agent *agent, const json_t *owner)
{
    g_autoptr(GPtrArray) events = list_dependents(agent, owner, TRUE);
    for (guint i = 0; i < events->len; i++)
        store_remove(agent->store, events->pdata[i]);
}
