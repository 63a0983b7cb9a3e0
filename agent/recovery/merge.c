/* Merges the recovery records into a restored store, and drops objects deleted since the backup. */
#include "agent/recovery/record.h"
#include "agent/recovery/recovery.h"
#include "agent/runtime/reconcile.h"
#include "base/text.h"

/* The backup's objects that correspond to a record. The two differ if a disk was retained under
 * another name, or if an object was recreated under the same name. */
typedef struct {
    const Object *same_uid, *same_name;
} Counterparts;

static gboolean is_older(const Object *record, const Object *stored)
{
    return stored && object_version(record) <= object_version(stored);
}

/* Checks whether to restore an object created since the backup: a known object must own or need it.
 * An image is always restored, because the content of its source may have changed. */
static gboolean is_wanted(const Recovery *recovery, const Object *record, Links *needed)
{
    g_autofree char *key = object_key(record);
    return kind_is_image(object_kind(record)->id) || recovery_find_parent(recovery, record) ||
           (object_kind(record)->id != KIND_VM && links_types(needed, key));
}

static void apply_record(Recovery *recovery, const Object *record, Counterparts stored)
{
    Store *store = recovery->runtime.store;
    g_autoptr(Object) merged = object_copy(record);
    /* Keep the backup's spec, which matches the backup's classes. */
    if (stored.same_uid && object_kind(record)->id == KIND_INSTANCE_GROUP) {
        typed_set(&as_instance_group(merged)->spec, &as_instance_group(stored.same_uid)->spec);
        merged->status.observed_generation = 0;
    }
    if (stored.same_uid && object_kind(record)->id == KIND_HOST)
        object_set_status(merged, stored.same_uid);
    if (stored.same_uid && stored.same_uid != stored.same_name)
        store_remove(store, stored.same_uid);
    store_put(store, merged);
}

static void merge_kind(Recovery *recovery, KindId kind, Links *needed)
{
    Store *store = recovery->runtime.store;
    /* The objects that are replaced below stay valid until the store is committed. */
    g_autoptr(GHashTable) by_uid = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) merged_uids = g_hash_table_new(g_str_hash, g_str_equal);
    recovery_collect(recovery, kind, by_uid);
    GHashTableIter each;
    gpointer key, record;
    g_hash_table_iter_init(&each, recovery->records);
    while (g_hash_table_iter_next(&each, &key, &record))
        if (object_kind(record)->id == kind)
            g_hash_table_insert(by_name, key, (gpointer)store_get(store, key));

    g_hash_table_iter_init(&each, recovery->records);
    while (g_hash_table_iter_next(&each, &key, &record)) {
        Counterparts stored = { g_hash_table_lookup(by_uid, object_uid(record)),
                                g_hash_table_lookup(by_name, key) };
        if (object_kind(record)->id != kind || is_older(record, stored.same_uid) ||
            is_older(record, stored.same_name) ||
            !(stored.same_uid || stored.same_name || is_wanted(recovery, record, needed)))
            continue;
        /* An earlier restore may have given the file a second name; only one object may own it. */
        if (g_hash_table_contains(merged_uids, object_uid(record)) ||
            (stored.same_uid != stored.same_name && stored.same_uid &&
             recovery_has_record(recovery, stored.same_uid)))
            continue;
        g_hash_table_add(merged_uids, (gpointer)object_uid(record));
        /* Another object may have taken the old name by now. */
        g_autofree char *old_key = stored.same_uid ? object_key(stored.same_uid) : NULL;
        if (stored.same_uid && store_get(store, old_key) != stored.same_uid)
            stored.same_uid = NULL;
        apply_record(recovery, record, stored);
    }
}

void recovery_merge_records(Recovery *recovery)
{
    g_autoptr(Links) needed = links_new();
    for (size_t i = 0; i < recorded_kind_count; i++) {
        merge_kind(recovery, recorded_kinds[i], needed);
        g_autoptr(GPtrArray) objects = store_list(recovery->runtime.store, recorded_kinds[i], NULL);
        for (guint j = 0; j < objects->len && recorded_kinds[i] != KIND_HOST; j++)
            reconciler_of(&recovery->runtime, objects->pdata[j])->link(objects->pdata[j], needed);
    }
}

static gboolean has_no_traces(const Recovery *recovery, const Object *object)
{
    if (recovery_has_record(recovery, object))
        return FALSE;
    if (object_kind(object)->id == KIND_DISK)
        return !recovery_may_have_file(recovery, as_volume(object));
    g_autofree char *dir = config_machine_dir(recovery->runtime.config, object_uid(object));
    return !g_file_test(dir, G_FILE_TEST_EXISTS);
}

/* Appends the instance's children. Returns FALSE if any of them still has a record or files. */
static gboolean list_removed_children(const Recovery *recovery, const Object *instance,
                                      GPtrArray *children)
{
    g_autoptr(Links) links = links_new();
    reconciler_of(&recovery->runtime, instance)->link(instance, links);
    GHashTableIter each;
    g_hash_table_iter_init(&each, links);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        const Object *child = store_get(recovery->runtime.store, key);
        if (!object_is_owned_by(child, instance))
            continue;
        if (!has_no_traces(recovery, child))
            return FALSE;
        g_ptr_array_add(children, (gpointer)child);
    }
    return TRUE;
}

static gboolean is_being_deleted(const Recovery *recovery, const Object *object)
{
    /* Checks a child, its instance, and the instance's group. */
    for (int depth = 0; object && depth < 3; depth++) {
        if (object_is_deleting(object))
            return TRUE;
        object = recovery_find_parent(recovery, object);
    }
    return FALSE;
}

/* An object that has no record while its parent has one was deleted on its own. */
static gboolean may_have_been_removed(const Recovery *recovery, const Object *object)
{
    const Object *parent = recovery_find_parent(recovery, object);
    return (parent && recovery_has_record(recovery, parent)) ||
           (object_kind(object)->id != KIND_ATTACHMENT && is_being_deleted(recovery, object));
}

/* Skips the normal deletion, which would release an address and GPUs that other VMs may have. */
static void drop_if_removed(Recovery *recovery, const Object *object)
{
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    g_ptr_array_add(removed, (gpointer)object);
    if (!may_have_been_removed(recovery, object) || !has_no_traces(recovery, object) ||
        (object_kind(object)->id == KIND_INSTANCE &&
         !list_removed_children(recovery, object, removed)))
        return;
    for (guint i = 0; i < removed->len; i++)
        store_remove(recovery->runtime.store, removed->pdata[i]);
}

/* Events are deleted with their object, so nothing else would remove these. */
static void drop_events_of_removed_objects(Recovery *recovery)
{
    g_autoptr(GPtrArray) events = store_list(recovery->runtime.store, KIND_EVENT, NULL);
    for (guint i = 0; i < events->len; i++)
        if (text_equal(as_event(events->pdata[i])->source.component, "dvpnode") &&
            !recovery_find_parent(recovery, events->pdata[i]))
            store_remove(recovery->runtime.store, events->pdata[i]);
}

void recovery_drop_removed_children(Recovery *recovery)
{
    static const KindId owned[] = { KIND_INSTANCE, KIND_VM, KIND_ATTACHMENT, KIND_DISK };
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++) {
        g_autoptr(GPtrArray) objects = store_list(recovery->runtime.store, owned[i], NULL);
        for (guint j = 0; j < objects->len; j++)
            drop_if_removed(recovery, objects->pdata[j]);
    }
    drop_events_of_removed_objects(recovery);
}
