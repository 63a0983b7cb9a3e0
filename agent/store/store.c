#include "agent/store/store.h"

#include "base/error.h"

struct Store {
    Packer *packer;
    Database *database;
    GTree *objects; /* Packed objects sorted by key, so each kind and namespace is one range. */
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
    packed_unref(change->before);
    packed_unref(change->after);
}

static gboolean load_row(const char *key, const char *body, gpointer data, GError **error)
{
    Store *store = data;
    g_autofree char *kind_name = g_strndup(key, strcspn(key, "/"));
    const Kind *kind = kind_by_name(kind_name);
    if (!kind || !g_utf8_validate(body, -1, NULL))
        return database_fail_row(key, error);
    Packed *packed = packed_from_text(store->packer, kind->id, body);
    g_tree_insert(store->objects, g_strdup(key), packed);
    store->bytes += packed_size(packed);
    return TRUE;
}

Store *store_open(const char *dir, DatabaseOrigin origin, GError **error)
{
    Database *database = database_open(dir, origin, error);
    if (!database)
        return NULL;
    g_autoptr(Store) store = g_new0(Store, 1);
    store->packer = packer_new();
    store->database = database;
    store->revision = database_first_revision(database);
    store->objects = g_tree_new_full(compare_keys, NULL, g_free, packed_unref);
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
    packer_free(store->packer);
    g_free(store);
}

void store_listen(Store *store, const StoreListener *listener)
{
    store->listener = *listener;
    for (GTreeNode *node = g_tree_node_first(store->objects); node; node = g_tree_node_next(node)) {
        json_t *object = packed_open(g_tree_node_value(node));
        if (listener->found)
            listener->found(object, listener->data);
        listener->changed(NULL, object, listener->data);
        packer_drop_trees(store->packer);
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

json_t *store_get(const Store *store, const char *key)
{
    return packed_open(g_tree_lookup(store->objects, key));
}

gboolean store_has(const Store *store, const char *key)
{
    return g_tree_lookup(store->objects, key) != NULL;
}

json_t *store_find(const Store *store, KindId kind, const char *namespace, const char *name)
{
    g_autofree char *key = object_key_for(kind, namespace, name);
    return store_get(store, key);
}

static char *prefix_of(KindId kind, const char *namespace)
{
    return namespace ? object_key_for(kind, namespace, "")
                     : g_strconcat(kinds[kind].name, "/", NULL);
}

GPtrArray *store_list_packed(const Store *store, KindId kind, const char *namespace,
                             const char *name)
{
    g_autofree char *prefix = prefix_of(kind, namespace);
    GPtrArray *found = g_ptr_array_new_with_free_func(packed_unref);
    for (GTreeNode *node = g_tree_lower_bound(store->objects, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
        if (!name || g_str_equal(strrchr(g_tree_node_key(node), '/') + 1, name))
            g_ptr_array_add(found, packed_ref(g_tree_node_value(node)));
    return found;
}

GPtrArray *store_list(const Store *store, KindId kind, const char *namespace)
{
    g_autoptr(GPtrArray) found = store_list_packed(store, kind, namespace, NULL);
    GPtrArray *objects = g_ptr_array_sized_new(found->len);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(objects, packed_open(found->pdata[i]));
    return objects;
}

GPtrArray *store_list_having(const Store *store, KindId kind, const char *const *keys)
{
    g_autoptr(GPtrArray) all = store_list_packed(store, kind, NULL, NULL);
    GPtrArray *objects = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (packed_may_have(all->pdata[i], keys))
            g_ptr_array_add(objects, packed_open(all->pdata[i]));
    return objects;
}

void store_walk(const Store *store, KindId kind, void (*callback)(json_t *object, gpointer data),
                gpointer data)
{
    g_autoptr(GPtrArray) all = store_list_packed(store, kind, NULL, NULL);
    for (guint i = 0; i < all->len; i++) {
        g_autoptr(json_t) object = packed_read(all->pdata[i]);
        callback(object, data);
    }
}

const char *store_next_key(const Store *store, KindId kind, const char *key)
{
    g_autofree char *prefix = prefix_of(kind, NULL);
    GTreeNode *node = g_tree_upper_bound(store->objects, key ? key : prefix);
    return node && g_str_has_prefix(g_tree_node_key(node), prefix) ? g_tree_node_key(node) : NULL;
}

static char *key_of(const Change *change)
{
    return object_key(packed_open(change->after ? change->after : change->before));
}

static void apply_change(Store *store, const Change *change)
{
    g_autofree char *key = key_of(change);
    if (change->after)
        g_tree_insert(store->objects, g_strdup(key), packed_ref(change->after));
    else
        g_tree_remove(store->objects, key);
    if (store->listener.changed)
        store->listener.changed(packed_open(change->before), packed_open(change->after),
                                store->listener.data);
}

static void add_change(Store *store, const json_t *object, json_t *after)
{
    g_autofree char *key = object_key(object);
    Change change = { ++store->revision, packed_ref(g_tree_lookup(store->objects, key)) };
    if (after) {
        object_set_version(after, change.revision);
        change.after = packed_new(store->packer, after);
    }
    g_array_append_val(store->uncommitted, change);
    apply_change(store, &change);
}

void store_put(Store *store, json_t *object)
{
    add_change(store, object, object);
}

void store_remove(Store *store, const json_t *object)
{
    add_change(store, object, NULL);
}

void store_skip_revisions(Store *store, gint64 count)
{
    store->revision += count;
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
        rows[i] = (Row){ key, changes[i].after ? json_print(packed_open(changes[i].after)) : NULL };
        if (changes[i].after)
            packed_compress(changes[i].after, rows[i].body);
        g_ptr_array_add(texts, key);
        g_ptr_array_add(texts, rows[i].body);
    }

    gboolean written = database_write(store->database, rows, count, store->revision, error);
    for (size_t i = 0; written && i < count; i++) {
        store->bytes += packed_size(changes[i].after) - packed_size(changes[i].before);
        if (store->listener.committed)
            store->listener.committed(&changes[i], store->listener.data);
    }
    for (size_t i = count; !written && i-- > 0; store->revision--)
        apply_change(store, &(Change){ .before = changes[i].after, .after = changes[i].before });
    g_array_set_size(store->uncommitted, 0);
    store->failed_commits += !written;
    return written;
}

json_t *store_host(const Store *store)
{
    g_autoptr(GPtrArray) hosts = store_list(store, KIND_HOST, NULL);
    return hosts->len ? hosts->pdata[0] : NULL;
}
