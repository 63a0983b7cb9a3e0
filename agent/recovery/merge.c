#include "agent/recovery/record.h"
#include "agent/recovery/recovery.h"
#include "agent/runtime/reconcile.h"

/* What the backup has in the place of a record: its object, which a retained disk has under another
 * name, and an earlier object of its name. */
typedef struct {
    json_t *same, *namesake;
} Counterparts;

static gboolean is_older(const json_t *record, const json_t *stored)
{
    return stored && object_version(record) <= object_version(stored);
}

/* An object that was made since comes back if it belongs to one that is known, or one of those
 * needs it. An image always does, since its source may have other bytes by now. */
static gboolean is_wanted(const Recovery *recovery, const json_t *record, Links *needed)
{
    g_autofree char *key = object_key(record);
    return kind_is_image(object_kind(record)->id) || recovery_find_parent(recovery, record) ||
           (object_kind(record)->id != KIND_VM && links_types(needed, key));
}

static void take_record(Recovery *recovery, const json_t *record, Counterparts stored)
{
    Store *store = recovery->agent.store;
    g_autoptr(json_t) merged = json_deep_copy(record);
    /* The group's spec has to go with the backup's classes. */
    if (stored.same && object_kind(record)->id == KIND_INSTANCE_GROUP) {
        json_put(merged, "spec", json_incref(json_at(stored.same, "spec")));
        json_put(merged, "status.observedGeneration", json_integer(0));
    }
    if (stored.same && object_kind(record)->id == KIND_HOST)
        json_put(merged, "status", json_incref(json_at(stored.same, "status")));
    if (stored.same && stored.same != stored.namesake)
        store_remove(store, stored.same);
    store_put(store, merged);
}

static void merge_kind(Recovery *recovery, KindId kind, Links *needed)
{
    Store *store = recovery->agent.store;
    g_autoptr(json_t) by_uid = json_object(), by_name = json_object(), taken = json_object();
    recovery_collect(recovery, kind, "metadata.uid", by_uid);
    const char *key;
    json_t *record;
    json_object_foreach (recovery->records, key, record)
        if (object_kind(record)->id == kind)
            json_object_set(by_name, key, store_get(store, key));

    json_object_foreach (recovery->records, key, record) {
        Counterparts stored = { json_object_get(by_uid, object_uid(record)),
                                json_object_get(by_name, key) };
        if (object_kind(record)->id != kind || is_older(record, stored.same) ||
            is_older(record, stored.namesake) ||
            !(stored.same || stored.namesake || is_wanted(recovery, record, needed)))
            continue;
        /* An earlier restore may have given the file a second name, and only one object may have
         * it. */
        if (json_object_get(taken, object_uid(record)) ||
            (stored.same != stored.namesake && stored.same &&
             recovery_has_record(recovery, stored.same)))
            continue;
        json_object_set(taken, object_uid(record), record);
        /* Its old name may have gone to another by now. */
        g_autofree char *old_key = stored.same ? object_key(stored.same) : NULL;
        if (stored.same && store_get(store, old_key) != stored.same)
            stored.same = NULL;
        take_record(recovery, record, stored);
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

static gboolean has_left_nothing(const Recovery *recovery, const json_t *object)
{
    if (recovery_has_record(recovery, object))
        return FALSE;
    if (object_kind(object)->id == KIND_DISK)
        return !recovery_may_have_file(recovery, object);
    g_autofree char *dir = config_machine_dir(recovery->agent.config, object_uid(object));
    return !g_file_test(dir, G_FILE_TEST_EXISTS);
}

/* Adds the parts of the instance, if none of them has left anything either. */
static gboolean list_removed_parts(const Recovery *recovery, const json_t *instance, json_t *parts)
{
    g_autoptr(Links) links = links_new();
    reconciler_of(&recovery->agent, instance)->link(instance, links);
    GHashTableIter each;
    g_hash_table_iter_init(&each, links);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        json_t *part = store_get(recovery->agent.store, key);
        if (!object_is_owned_by(part, instance))
            continue;
        if (!has_left_nothing(recovery, part))
            return FALSE;
        json_array_append(parts, part);
    }
    return TRUE;
}

static gboolean is_being_deleted(const Recovery *recovery, const json_t *object)
{
    /* A part, its instance, and that one's group. */
    for (int depth = 0; object && depth < 3; depth++) {
        if (object_is_deleting(object))
            return TRUE;
        object = recovery_find_parent(recovery, object);
    }
    return FALSE;
}

/* If its parent has a record and it has none, it was removed while the parent lived on. */
static gboolean may_have_been_removed(const Recovery *recovery, const json_t *object)
{
    json_t *parent = recovery_find_parent(recovery, object);
    return (parent && recovery_has_record(recovery, parent)) ||
           (object_kind(object)->id != KIND_ATTACHMENT && is_being_deleted(recovery, object));
}

/* Removing it a second time would release an address and GPUs that others may have by now. */
static void drop_if_removed(Recovery *recovery, const json_t *object)
{
    g_autoptr(json_t) removed = json_pack("[O]", object);
    if (!may_have_been_removed(recovery, object) || !has_left_nothing(recovery, object) ||
        (object_kind(object)->id == KIND_INSTANCE &&
         !list_removed_parts(recovery, object, removed)))
        return;
    size_t i;
    json_t *each;
    json_array_foreach (removed, i, each)
        store_remove(recovery->agent.store, each);
}

/* Events go with their object, and nothing else would remove these. */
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
