#include "agent/runtime/dependents.h"

#include "agent/runtime/builtins.h"
#include "agent/runtime/reconcile.h"
#include "api/propagation.h"
#include "base/text.h"
#include "group/member.h"
#include "model/membership.h"

gboolean dependents_are_children(const Object *owner)
{
    KindId kind = object_kind(owner)->id;
    return kind == KIND_INSTANCE || kind == KIND_INSTANCE_GROUP;
}

static gboolean is_plain_event(const Object *object)
{
    return object->kind->id == KIND_EVENT && !object->metadata.finalizers.len;
}

/* Lists either the owner's plain Events or all its other dependents. The UID is checked too,
 * because a reference may be to an earlier object of the same name. */
static GPtrArray *list_dependents(const Runtime *runtime, const Object *owner, gboolean events)
{
    g_autofree char *key = object_key(owner);
    g_autoptr(GPtrArray) keys = relations_sources(runtime->relations, key, LINK_OWNED_BY);
    GPtrArray *dependents = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++) {
        const Object *dependent = store_get(runtime->store, keys->pdata[i]);
        if (object_is_owned_by(dependent, owner) && !g_str_equal(keys->pdata[i], key) &&
            is_plain_event(dependent) == events)
            g_ptr_array_add(dependents, (gpointer)dependent);
    }
    return dependents;
}

static void disown(Runtime *runtime, const Object *dependent, const Object *owner)
{
    g_autoptr(Object) updated = object_copy(dependent);
    if (object_kind(owner)->id == KIND_INSTANCE_GROUP)
        membership_end(updated);
    object_drop_owner(updated, object_uid(owner));
    store_put(runtime->store, updated);
}

static gboolean waits_for_dependents(const Object *object)
{
    return object_is_deleting(object) && object_has_finalizer(object, FOREGROUND_FINALIZER);
}

/* An owner of a kind that the agent does not serve is assumed to exist. */
static gboolean has_other_owner(const Runtime *runtime, const Object *dependent,
                                const Object *owner)
{
    list_foreach (reference, &dependent->metadata.owner_references) {
        const Kind *kind = kind_by_name(reference->kind);
        if (!kind)
            return TRUE;
        const Object *other =
            store_find(runtime->store, kind->id, object_namespace(dependent), reference->name);
        if (other && text_equal(reference->uid, object_uid(other)) &&
            !text_equal(reference->uid, object_uid(owner)) &&
            (!waits_for_dependents(other) || object_is_paused(other)))
            return TRUE;
    }
    return FALSE;
}

/* Objects in an ownership cycle would wait for each other forever. */
static void break_cycle(Object *marked, const GPtrArray *dependents)
{
    gboolean may_be_in_cycle = FALSE;
    for (guint i = 0; i < dependents->len; i++)
        may_be_in_cycle |= waits_for_dependents(dependents->pdata[i]);
    list_foreach (reference, &marked->metadata.owner_references)
        reference->block_owner_deletion &= !may_be_in_cycle;
}

/* A foreground deletion propagates to the dependent, unless that has the `orphan` finalizer. */
static void mark_for_deletion(Runtime *runtime, const Object *dependent, const Object *owner)
{
    if (object_is_deleting(dependent))
        return;
    g_autoptr(GPtrArray) its_dependents =
        waits_for_dependents(owner) && !object_has_finalizer(dependent, ORPHAN_FINALIZER)
            ? list_dependents(runtime, dependent, FALSE)
            : g_ptr_array_new();
    g_autoptr(Object) marked = propagation_mark(
        dependent, its_dependents->len ? PROPAGATION_FOREGROUND : PROPAGATION_DEFAULT);
    break_cycle(marked, its_dependents);
    store_put(runtime->store, marked);
}

static gboolean is_protected_from(const Runtime *runtime, const Object *dependent,
                                  const Object *owner)
{
    const Reconciler *reconciler = reconciler_of(runtime, dependent);
    if (reconciler->is_protected && reconciler->is_protected(runtime, dependent))
        return TRUE;
    return object_kind(owner)->id == KIND_INSTANCE_GROUP && !object_is_deleting(dependent) &&
           dependent->kind->id == KIND_INSTANCE &&
           member_read_removal(as_instance(dependent)) == REMOVAL_NEVER;
}

/* Returns the dependent whose progress is more informative, such as a VM rather than its disks. */
static const Object *pick_for_report(const Object *first, const Object *second)
{
    return !first || object_kind(second)->id < object_kind(first)->id ? second : first;
}

const Object *dependents_delete(Runtime *runtime, const Object *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(runtime, owner, FALSE);
    const Object *remaining = NULL;
    for (guint i = 0; i < dependents->len; i++) {
        const Object *dependent = dependents->pdata[i];
        if (builtins_include(dependent) || has_other_owner(runtime, dependent, owner) ||
            is_protected_from(runtime, dependent, owner)) {
            disown(runtime, dependent, owner);
            continue;
        }
        mark_for_deletion(runtime, dependent, owner);
        remaining = pick_for_report(remaining, dependent);
    }
    return remaining;
}

static gboolean blocks_owner_deletion(const Runtime *runtime, const Object *dependent,
                                      const Object *owner)
{
    if (dependents_are_children(owner))
        return TRUE;
    /* A dependent that the owner holds, such as a VM's disk, must be deleted after the owner. */
    g_autofree char *key = object_key(dependent);
    g_autofree char *owner_key = object_key(owner);
    g_autoptr(GPtrArray) holders = relations_sources(runtime->relations, key, LINK_HOLDS);
    if (g_ptr_array_find_with_equal_func(holders, owner_key, g_str_equal, NULL))
        return FALSE;
    list_foreach (reference, &dependent->metadata.owner_references)
        if (text_equal(reference->uid, object_uid(owner)))
            return reference->block_owner_deletion;
    return FALSE;
}

const Object *dependents_find_blocking(const Runtime *runtime, const Object *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(runtime, owner, FALSE);
    const Object *blocking = NULL;
    for (guint i = 0; i < dependents->len; i++)
        if (blocks_owner_deletion(runtime, dependents->pdata[i], owner))
            blocking = pick_for_report(blocking, dependents->pdata[i]);
    return blocking;
}

void dependents_orphan(Runtime *runtime, const Object *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(runtime, owner, FALSE);
    for (guint i = 0; i < dependents->len; i++)
        disown(runtime, dependents->pdata[i], owner);
}

void dependents_remove_events(Runtime *runtime, const Object *owner)
{
    g_autoptr(GPtrArray) events = list_dependents(runtime, owner, TRUE);
    for (guint i = 0; i < events->len; i++)
        store_remove(runtime->store, events->pdata[i]);
}
