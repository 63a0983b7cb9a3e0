#include "agent/runtime/enqueue.h"

#include "agent/runtime/reconcile.h"

static Links *links_of(const Runtime *runtime, const Object *object)
{
    Links *links = links_new();
    if (object && reconciler_of(runtime, object)->link)
        reconciler_of(runtime, object)->link(object, links);

    list_foreach (owner, &OR_EMPTY(object)->metadata.owner_references) {
        const Kind *kind = kind_by_name(owner->kind);
        if (kind)
            links_add(links, LINK_OWNED_BY,
                      object_key_for(kind->id, object_namespace(object), owner->name));
    }
    return links;
}

static void enqueue_sources(Runtime *runtime, const char *target, unsigned types)
{
    g_autoptr(GPtrArray) sources = relations_sources(runtime->relations, target, types);
    for (guint i = 0; i < sources->len; i++)
        work_queue_add(runtime->queue, sources->pdata[i]);
}

void enqueue_followers(Runtime *runtime, const char *target)
{
    enqueue_sources(runtime, target, LINK_FOLLOWS);
}

/* A follower that has just been removed may still have its links. */
static gint64 priority_of(const Object *object)
{
    return object_kind(object) == &kinds[KIND_VM] ? as_vm(object)->status.priority : 0;
}

static int compare_priorities(gconstpointer a, gconstpointer b, gpointer store)
{
    gint64 first = priority_of(store_get(store, *(char *const *)a));
    gint64 second = priority_of(store_get(store, *(char *const *)b));
    return (first < second) - (first > second);
}

void enqueue_followers_by_priority(Runtime *runtime, const char *target)
{
    g_autoptr(GPtrArray) keys = relations_sources(runtime->relations, target, LINK_FOLLOWS);
    g_ptr_array_sort_with_data(keys, compare_priorities, runtime->store);
    for (guint i = 0; i < keys->len; i++)
        work_queue_add(runtime->queue, keys->pdata[i]);
}

void enqueue_kind(Runtime *runtime, KindId kind)
{
    for (const char *key = NULL; (key = store_next_key(runtime->store, kind, key));)
        work_queue_add(runtime->queue, key);
}

/* These changes affect objects that have no link to the changed object. */
static void enqueue_for_host_wide_change(Runtime *runtime, const Object *before,
                                         const Object *after)
{
    KindId kind = object_kind(after ? after : before)->id;
    gboolean host_edited =
        kind == KIND_HOST && (!before || !after || !object_same_spec(before, after) ||
                              !typed_equal(&before->metadata.labels, &after->metadata.labels));
    if (host_edited || kind == KIND_PRIORITY_CLASS)
        enqueue_kind(runtime, KIND_VM);
    if (kind == KIND_STORAGE_CLASS &&
        g_strcmp0(object_annotation(before, DEFAULT_CLASS_ANNOTATION),
                  object_annotation(after, DEFAULT_CLASS_ANNOTATION)) != 0)
        enqueue_kind(runtime, KIND_INSTANCE);
    if (host_edited) {
        enqueue_kind(runtime, KIND_VM_CLASS);
        enqueue_kind(runtime, KIND_INSTANCE_CLASS);
        enqueue_kind(runtime, KIND_INSTANCE_GROUP);
    }
}

/* Ignores progress and `usedBy`, which change often and matter to no other object. */
static gboolean affects_other_objects(const Object *before, const Object *after)
{
    if (!before || !after || before->metadata.generation != after->metadata.generation ||
        object_is_deleting(before) != object_is_deleting(after) ||
        !typed_equal(&before->metadata.annotations, &after->metadata.annotations) ||
        !typed_equal(&before->status.summary, &after->status.summary) ||
        !typed_equal(&before->status.conditions, &after->status.conditions))
        return TRUE;
    if (after->kind->id != KIND_VM)
        return FALSE;
    const VmStatus *old = &as_vm(before)->status, *new = &as_vm(after)->status;
    return !typed_equal(&old->operation, &new->operation) ||
           !typed_equal(&old->block_device_refs, &new->block_device_refs);
}

void enqueue_for_change(Runtime *runtime, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    g_autofree char *key = object_key(object);
    g_autoptr(Links) old_links = links_of(runtime, before);
    g_autoptr(Links) new_links = links_of(runtime, after);
    gboolean is_event = object_kind(object)->id == KIND_EVENT;
    gboolean phase_changed = OR_EMPTY(before)->status.phase != OR_EMPTY(after)->status.phase;

    GHashTableIter each;
    gpointer target;
    for (g_hash_table_iter_init(&each, old_links); g_hash_table_iter_next(&each, &target, NULL);)
        links_add(new_links, 0, g_strdup(target));
    for (g_hash_table_iter_init(&each, new_links); g_hash_table_iter_next(&each, &target, NULL);) {
        unsigned old_types = links_types(old_links, target), types = links_types(new_links, target);
        if (types != old_types)
            relations_set(runtime->relations, key, target, types);
        if (old_types & ~types & LINK_HOLDS)
            enqueue_followers(runtime, target);
        if (!is_event &&
            ((old_types ^ types) & LINK_HOLDS || (types & LINK_HOLDS && phase_changed) ||
             (old_types | types) & LINK_OWNED_BY))
            work_queue_add(runtime->queue, target);
    }

    /* A reconciler's own status write needs no reconcile. A rollback (a lower version) does. */
    gboolean is_status_write = before && after && !object_same_status(before, after) &&
                               object_version(after) > object_version(before);
    if (!is_status_write && (!is_event || object_is_deleting(object)))
        work_queue_add(runtime->queue, key);
    if (affects_other_objects(before, after))
        enqueue_sources(runtime, key, LINK_FOLLOWS | LINK_HOLDS);
    enqueue_for_host_wide_change(runtime, before, after);
}
