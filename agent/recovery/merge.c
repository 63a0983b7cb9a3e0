/* Merges the recovery records into a restored store, and drops objects deleted since the backup. */
#include "agent/recovery/record.h"
#include "agent/recovery/recovery.h"
#include "agent/runtime/reconcile.h"

/* The backup's objects that correspond to a record. The two differ if a disk was retained under
 * another name, or if an object was recreated under the same name. */
typedef struct {
    json_t *same_uid, *same_name;
} Counterparts;

static gboolean is_older(const json_t *record, const json_t *stored)
{
    return stored && object_version(record) <= object_version(stored);
}

/* Checks whether to restore an object created since the backup: a known object must own or need it.
 * An image is always restored, because the content of its source may have changed. */
static gboolean is_wanted(const Recovery *recovery, const json_t *record, Links *needed)
{
    g_autofree char *key = object_key(record);
    return kind_is_image(object_kind(record)->id) || recovery_find_parent(recovery, record) ||
           (object_kind(record)->id != KIND_VM && links_types(needed, key));
}

static void apply_record(Recovery *recovery, const json_t *record, Counterparts stored)
{
    Store *store = recovery->agent.store;
    g_autoptr(json_t) merged = json_deep_copy(record);
    /* Keep the backup's spec, which matches the backup's classes. */
    if (stored.same_uid && object_kind(record)->id == KIND_INSTANCE_GROUP) {
        json_put(merged, "spec", json_incref(json_at(stored.same_uid, "spec")));
        json_put(merged, "status.observedGeneration", json_integer(0));
    }
    if (stored.same_uid && object_kind(record)->id == KIND_HOST)
        json_put(merged, "status", json_incref(json_at(stored.same_uid, "status")));
    if (stored.same_uid && stored.same_uid != stored.same_name)
        store_remove(store, stored.same_uid);
    store_put(store, merged);
}

static void merge_kind(Recovery *recovery, KindId kind, Links *needed)
{
    Store *store = recovery->agent.store;
    g_autoptr(json_t) by_uid = json_object(), by_name = json_object(), merged_uids = json_object();
    recovery_collect(recovery, kind, "metadata.uid", by_uid);
    const char *key;
    json_t *record;
    json_object_foreach (recovery->records, key, record)
        if (object_kind(record)->id == kind)
            json_object_set(by_name, key, store_get(store, key));

    json_object_foreach (recovery->records, key, record) {
        Counterparts stored = { json_object_get(by_uid, object_uid(record)),
                                json_object_get(by_name, key) };
        if (object_kind(record)->id != kind || is_older(record, stored.same_uid) ||
            is_older(record, stored.same_name) ||
            !(stored.same_uid || stored.same_name || is_wanted(recovery, record, needed)))
            continue;
        /* An earlier restore may have given the file a second name; only one object may own it. */
        if (json_object_get(merged_uids, object_uid(record)) ||
            (stored.same_uid != stored.same_name && stored.same_uid &&
             recovery_has_record(recovery, stored.same_uid)))
            continue;
        json_object_set(merged_uids, object_uid(record), record);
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
        g_autoptr(GPtrArray) objects = store_list(recovery->agent.store, recorded_kinds[i], NULL);
        for (guint j = 0; j < objects->len && recorded_kinds[i] != KIND_HOST; j++)
            reconciler_of(&recovery->agent, objects->pdata[j])->link(objects->pdata[j], needed);
    }
}

static gboolean has_no_traces(const Recovery *recovery, const json_t *object)
{
    if (recovery_has_record(recovery, object))
        return FALSE;
    if (object_kind(object)->id == KIND_DISK)
        return !recovery_may_have_file(recovery, object);
    g_autofree char *dir = config_machine_dir(recovery->agent.config, object_uid(object));
    return !g_file_test(dir, G_FILE_TEST_EXISTS);
}

/* Appends the instance's children. Returns FALSE if any of them still has a record or files. */
static gboolean list_removed_children(const Recovery *recovery, const json_t *instance,
                                      json_t *children)
{
    g_autoptr(Links) links = links_new();
    reconciler_of(&recovery->agent, instance)->link(instance, links);
    GHashTableIter each;
    g_hash_table_iter_init(&each, links);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        json_t *child = store_get(recovery->agent.store, key);
        if (!object_is_owned_by(child, instance))
            continue;
        if (!has_no_traces(recovery, child))
            return FALSE;
        json_array_append(children, child);
    }
    return TRUE;
}

static gboolean is_being_deleted(const Recovery *recovery, const json_t *object)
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
static gboolean may_have_been_removed(const Recovery *recovery, const json_t *object)
{
    json_t *parent = recovery_find_parent(recovery, object);
    return (parent && recovery_has_record(recovery, parent)) ||
           (object_kind(object)->id != KIND_ATTACHMENT && is_being_deleted(recovery, object));
}

/* Skips the normal deletion, which would release an address and GPUs that other VMs may have. */
static void drop_if_removed(Recovery *recovery, const json_t *object)
{
    g_autoptr(json_t) removed = json_pack("[O]", object);
    if (!may_have_been_removed(recovery, object) || !has_no_traces(recovery, object) ||
        (object_kind(object)->id == KIND_INSTANCE &&
         !list_removed_children(recovery, object, removed)))
        return;
    size_t i;
    json_t *each;
    json_array_foreach (removed, i, each)
        store_remove(recovery->agent.store, each);
}

/* Events are deleted with their object, so nothing else would remove these. */
static void drop_events_of_removed_objects(Recovery *recovery)
{
    g_autoptr(GPtrArray) events = store_list(recovery->agent.store, KIND_EVENT, NULL);
    for (guint i = 0; i < events->len; i++)
        if (json_text_is(events->pdata[i], "source.component", "dvpnode") &&
            !recovery_find_parent(recovery, events->pdata[i]))
            store_remove(recovery->agent.store, events->pdata[i]);
}

void recovery_drop_removed_children(Recovery *recovery)
{
    static const KindId owned[] = { KIND_INSTANCE, KIND_VM, KIND_ATTACHMENT, KIND_DISK };
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++) {
        g_autoptr(GPtrArray) objects = store_list(recovery->agent.store, owned[i], NULL);
        for (guint j = 0; j < objects->len; j++)
            drop_if_removed(recovery, objects->pdata[j]);
    }
    drop_events_of_removed_objects(recovery);
}
