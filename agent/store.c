#include "agent/store.h"

#include "agent/database.h"
#include "agent/upgrade.h"
#include "base/error.h"

struct Store {
    Database *database;
    GTree *objects; /* By key, so that a kind and a namespace are each one range. */
    GArray *uncommitted;
    gint64 revision;
    gint64 failed_commits;
    StoreListener listener;
};

static int compare_keys(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void change_clear(gpointer data)
{
    Change *change = data;
    json_decref(change->before);
    json_decref(change->after);
}

static gboolean load_row(const char *key, const char *body, gpointer data, GError **error)
{
    Store *store = data;
    g_autoptr(json_t) object = json_loads(body, 0, NULL);
    if (!object_kind(object) || !object_name(object) || !object_uid(object))
        return fail(error, ERROR_INVALID,
                    "the database's record of %s is damaged; restore the file from a copy", key);
    upgrade_object(object);
    g_tree_insert(store->objects, g_strdup(key), g_steal_pointer(&object));
    return TRUE;
}

Store *store_open(const char *folder, GError **error)
{
    Database *database = database_open(folder, error);
    if (!database)
        return NULL;
    g_autoptr(Store) store = g_new0(Store, 1);
    store->database = database;
    store->revision = database_first_revision(database);
    store->objects = g_tree_new_full(compare_keys, NULL, g_free, json_release);
    store->uncommitted = g_array_new(FALSE, FALSE, sizeof(Change));
    g_array_set_clear_func(store->uncommitted, change_clear);
    return database_read(database, load_row, store, error) ? g_steal_pointer(&store) : NULL;
}

void store_close(Store *store)
{
    database_close(store->database);
    g_tree_unref(store->objects);
    g_array_unref(store->uncommitted);
    g_free(store);
}

void store_listen(Store *store, const StoreListener *listener)
{
    store->listener = *listener;
    for (GTreeNode *node = g_tree_node_first(store->objects); node; node = g_tree_node_next(node))
        listener->changed(NULL, g_tree_node_value(node), listener->data);
}

const char *store_id(const Store *store)
{
    return database_id(store->database);
}

gint64 store_revision(const Store *store)
{
    return store->revision;
}

gint64 store_failed_commits(const Store *store)
{
    return store->failed_commits;
}

json_t *store_get(const Store *store, const char *key)
{
    return g_tree_lookup(store->objects, key);
}

json_t *store_find(const Store *store, KindId kind, const char *namespace, const char *name)
{
    g_autofree char *key = object_key_for(kind, namespace, name);
    return store_get(store, key);
}

GPtrArray *store_list(const Store *store, KindId kind, const char *namespace)
{
    g_autofree char *prefix =
        namespace ? object_key_for(kind, namespace, "") : g_strconcat(kinds[kind].name, "/", NULL);
    GPtrArray *objects = g_ptr_array_new();
    for (GTreeNode *node = g_tree_lower_bound(store->objects, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
        g_ptr_array_add(objects, g_tree_node_value(node));
    return objects;
}

static void replace(Store *store, json_t *before, json_t *after)
{
    g_autofree char *key = object_key(after ? after : before);
    if (after)
        g_tree_insert(store->objects, g_strdup(key), json_incref(after));
    else
        g_tree_remove(store->objects, key);
    if (store->listener.changed)
        store->listener.changed(before, after, store->listener.data);
}

static void record(Store *store, const json_t *object, json_t *after)
{
    g_autofree char *key = object_key(object);
    Change change = { ++store->revision, json_incref(store_get(store, key)), json_incref(after) };
    if (after)
        object_set_version(after, change.revision);
    g_array_append_val(store->uncommitted, change);
    replace(store, change.before, after);
}

void store_put(Store *store, json_t *object)
{
    record(store, object, object);
}

void store_remove(Store *store, const json_t *object)
{
    record(store, object, NULL);
}

gboolean store_commit(Store *store, GError **error)
{
    size_t count = store->uncommitted->len;
    if (count == 0)
        return TRUE;

    const Change *changes = (const Change *)store->uncommitted->data;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree Row *rows = g_new(Row, count);
    for (size_t i = 0; i < count; i++) {
        char *key = object_key(changes[i].after ? changes[i].after : changes[i].before);
        rows[i] = (Row){ key, changes[i].after ? json_print(changes[i].after) : NULL };
        g_ptr_array_add(texts, key);
        g_ptr_array_add(texts, rows[i].body);
    }

    gboolean written = database_write(store->database, rows, count, store->revision, error);
    for (size_t i = 0; written && store->listener.committed && i < count; i++) {
        size_t bytes = rows[i].body ? strlen(rows[i].body) : 0;
        bytes += changes[i].before ? json_dumpb(changes[i].before, NULL, 0, JSON_COMPACT) : 0;
        store->listener.committed(&changes[i], bytes, store->listener.data);
    }
    for (size_t i = count; !written && i-- > 0; store->revision--)
        replace(store, changes[i].after, changes[i].before);
    g_array_set_size(store->uncommitted, 0);
    store->failed_commits += !written;
    return written;
}
