/* Garbage-collects unused copies and watches, and copies the GPU and storage classes. It never
 * deletes an instance or a disk. */
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

typedef struct {
    NodeController *controller;
    GHashTable *needed;  /* By object_key. */
    GHashTable *visited; /* By object_key and the namespace that the object was reached from. */
} Sweep;

static GHashTable *new_key_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void mark_referents(Sweep *sweep, const Object *object, const char *namespace)
{
    g_autoptr(GPtrArray) referents = object ? copy_list_references(object, namespace) : NULL;
    for (guint i = 0; referents && i < referents->len; i++) {
        const Object *referent = referents->pdata[i];
        g_autofree char *key = object_key(referent);
        if (!g_hash_table_add(sweep->visited, g_strconcat(key, " ", namespace, NULL)))
            continue;
        g_hash_table_add(sweep->needed, g_strdup(key));
        Informer *watch = g_hash_table_lookup(sweep->controller->watched, key);
        mark_referents(sweep, watch ? node_find_source(watch, referent) : NULL, namespace);
        mark_referents(sweep, node_find_local(sweep->controller, referent), namespace);
    }
}

/* Checks whether the object is kept even if unused. An image is costly to download again, so it is
 * kept as long as the cluster has it. */
static gboolean is_kept_unused(NodeController *controller, const Object *object)
{
    KindId kind = object_kind(object)->id;
    if (!object_is_copy(object) || kind == KIND_INSTANCE || kind == KIND_VM || kind == KIND_DISK)
        return TRUE;
    if (!kind_is_image(kind) && !controller->always_copied[kind])
        return FALSE;
    Informer *watch = node_watch(controller, object);
    return !informer_is_live(watch) || node_find_source(watch, object);
}

static GPtrArray *list_local(const NodeController *controller)
{
    GPtrArray *objects = g_ptr_array_new();
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        for (GList *each = informer_all(controller->local[kind]); each; each = each->next)
            g_ptr_array_add(objects, each->data);
    return objects;
}

static void drop_watches(const Sweep *sweep, const GPtrArray *objects)
{
    g_autoptr(GHashTable) images = new_key_set();
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        if (object_is_copy(object) && kind_is_image(object->kind->id))
            g_hash_table_add(images, object_key(object));
    }
    GHashTableIter watches;
    g_hash_table_iter_init(&watches, sweep->controller->watched);
    for (gpointer key; g_hash_table_iter_next(&watches, &key, NULL);)
        if (!g_hash_table_contains(sweep->needed, key) && !g_hash_table_contains(images, key))
            g_hash_table_iter_remove(&watches);
}

static void copy_all_classes(NodeController *controller, GError **error)
{
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        const Informer *sources = controller->always_copied[kind];
        if (!informer_is_live(sources))
            continue;
        for (GList *each = informer_all(sources); each; each = each->next)
            if (node_find_source(sources, each->data))
                node_copy(controller, each->data, *error ? NULL : error);
    }
}

gboolean node_sweep(gpointer owner, const char *key G_GNUC_UNUSED, GError **error)
{
    NodeController *controller = owner;
    copy_all_classes(controller, error);

    g_autoptr(GHashTable) needed = new_key_set(), visited = new_key_set();
    g_autoptr(GPtrArray) objects = list_local(controller);
    Sweep sweep = { controller, needed, visited };
    for (GList *each = informer_all(controller->instances); each; each = each->next)
        mark_referents(&sweep, each->data, object_namespace(each->data));
    drop_watches(&sweep, objects);

    for (guint i = 0; i < objects->len; i++)
        if (is_kept_unused(controller, objects->pdata[i]))
            mark_referents(&sweep, objects->pdata[i], object_namespace(objects->pdata[i]));
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        g_autofree char *local_key = object_key(object);
        if (!is_kept_unused(controller, object) && !g_hash_table_contains(needed, local_key) &&
            !object->status.used_by.len && !object_is_deleting(object))
            informer_delete(controller->local[object->kind->id], object, *error ? NULL : error);
    }
    return !*error;
}
