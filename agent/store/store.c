#include "agent/store/store.h"

#include "base/error.h"
#include "base/shared_text.h"

struct Store {
    Database *database;
    GTree *objects; /* Sorted by key, so each kind and namespace is one range. */
    GArray *uncommitted;
    gint64 revision;
    gint64 failed_commits;
    size_t bytes;
    StoreListener listener;
};

static int compare_keys(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

void change_clear(gpointer data)
{
    Change *change = data;
    object_unref(change->before);
    object_unref(change->after);
}

static gboolean load_row(const char *key, const char *body, gpointer data, GError **error)
{
    Store *store = data;
    g_autoptr(json_t) json = json_loads(body, 0, NULL);
    Object *object = object_from_json(json);
    if (!object)
        return database_fail_row(key, error);
    object->stored_bytes = (guint)strlen(body);
    g_tree_insert(store->objects, (gpointer)shared_text_new(key), object);
    store->bytes += object->stored_bytes;
    return TRUE;
}

Store *store_open(const char *dir, DatabaseOrigin origin, GError **error)
{
    Database *database = database_open(dir, origin, error);
    if (!database)
        return NULL;
    g_autoptr(Store) store = g_new0(Store, 1);
    store->database = database;
    store->revision = database_first_revision(database);
    store->objects =
        g_tree_new_full(compare_keys, NULL, (GDestroyNotify)shared_text_unref, object_unref);
    store->uncommitted = g_array_new(FALSE, FALSE, sizeof(Change));
    g_array_set_clear_func(store->uncommitted, change_clear);
    return database_check_rows(database, error) && database_read(database, load_row, store, error)
               ? g_steal_pointer(&store)
               : NULL;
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
    for (GTreeNode *node = g_tree_node_first(store->objects); node; node = g_tree_node_next(node)) {
        const Object *object = g_tree_node_value(node);
        if (listener->found)
            listener->found(object, listener->data);
        listener->changed(NULL, object, listener->data);
    }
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

StoreSize store_size(const Store *store)
{
    return (StoreSize){ (size_t)g_tree_nnodes(store->objects), store->bytes };
}

const Object *store_get(const Store *store, const char *key)
{
    return g_tree_lookup(store->objects, key);
}

gboolean store_has(const Store *store, const char *key)
{
    return g_tree_lookup(store->objects, key) != NULL;
}

const Object *store_find(const Store *store, KindId kind, const char *namespace, const char *name)
{
    g_autofree char *key = object_key_for(kind, namespace, name);
    return store_get(store, key);
}

static char *prefix_of(KindId kind, const char *namespace)
{
    return namespace ? object_key_for(kind, namespace, "")
                     : g_strconcat(kinds[kind].name, "/", NULL);
}

GPtrArray *store_list(const Store *store, KindId kind, const char *namespace)
{
    g_autofree char *prefix = prefix_of(kind, namespace);
    GPtrArray *objects = g_ptr_array_new();
    for (GTreeNode *node = g_tree_lower_bound(store->objects, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
        g_ptr_array_add(objects, g_tree_node_value(node));
    return objects;
}

const char *store_next_key(const Store *store, KindId kind, const char *key)
{
    g_autofree char *prefix = prefix_of(kind, NULL);
    GTreeNode *node = g_tree_upper_bound(store->objects, key ? key : prefix);
    return node && g_str_has_prefix(g_tree_node_key(node), prefix) ? g_tree_node_key(node) : NULL;
}

static char *key_of(const Change *change)
{
    return object_key(change->after ? change->after : change->before);
}

static void apply_change(Store *store, const Change *change)
{
    g_autofree char *key = key_of(change);
    if (change->after)
        g_tree_insert(store->objects, (gpointer)shared_text_new(key), object_ref(change->after));
    else
        g_tree_remove(store->objects, key);
    if (store->listener.changed)
        store->listener.changed(change->before, change->after, store->listener.data);
}

static void add_change(Store *store, const Object *object, Object *after)
{
    g_autofree char *key = object_key(object);
    Change change = { ++store->revision, object_ref(store_get(store, key)), object_ref(after) };
    if (after)
        text_take(&after->metadata.resource_version,
                  g_strdup_printf("%" G_GINT64_FORMAT, change.revision));
    g_array_append_val(store->uncommitted, change);
    apply_change(store, &change);
}

void store_put(Store *store, MutableObject any)
{
    add_change(store, any.object, any.object);
}

void store_remove(Store *store, AnyObject any)
{
    add_change(store, any.object, NULL);
}

void store_skip_revisions(Store *store, gint64 count)
{
    store->revision += count;
}

static char *print_row(Object *object)
{
    g_autoptr(json_t) json = object_to_json(object);
    char *text = json_print(json);
    object->stored_bytes = (guint)strlen(text);
    return text;
}

size_t stored_bytes(const Object *object)
{
    return object ? object->stored_bytes : 0;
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
        char *key = key_of(&changes[i]);
        rows[i] = (Row){ key, changes[i].after ? print_row(changes[i].after) : NULL };
        g_ptr_array_add(texts, key);
        g_ptr_array_add(texts, rows[i].body);
    }

    gboolean written = database_write(store->database, rows, count, store->revision, error);
    for (size_t i = 0; written && i < count; i++) {
        store->bytes += stored_bytes(changes[i].after) - stored_bytes(changes[i].before);
        if (store->listener.committed)
            store->listener.committed(&changes[i], store->listener.data);
    }
    for (size_t i = count; !written && i-- > 0; store->revision--)
        apply_change(store, &(Change){ .before = changes[i].after, .after = changes[i].before });
    g_array_set_size(store->uncommitted, 0);
    store->failed_commits += !written;
    return written;
}

const Host *store_host(const Store *store)
{
    g_autoptr(GPtrArray) hosts = store_list(store, KIND_HOST, NULL);
    return hosts->len ? hosts->pdata[0] : NULL;
}
