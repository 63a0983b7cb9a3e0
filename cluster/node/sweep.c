/* Garbage-collects unused copies and watches, and copies the GPU and storage classes. It never
 * deletes an instance or a disk. */
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

typedef struct {
    NodeController *controller;
    json_t *needed;  /* By object_key. */
    json_t *visited; /* By object_key and the namespace that the object was reached from. */
} Sweep;

static void mark_referents(Sweep *sweep, const json_t *object, const char *namespace)
{
    g_autoptr(json_t) referents = object ? copy_list_references(object, namespace) : NULL;
    size_t i;
    json_t *referent;
    json_array_foreach (referents, i, referent) {
        g_autofree char *key = object_key(referent);
        g_autofree char *visit_key = g_strconcat(key, " ", namespace, NULL);
        if (json_object_get(sweep->visited, visit_key))
            continue;
        json_object_set_new(sweep->visited, visit_key, json_true());
        json_object_set_new(sweep->needed, key, json_true());
        Informer *watch = g_hash_table_lookup(sweep->controller->watched, key);
        mark_referents(sweep, watch ? node_find_source(watch, referent) : NULL, namespace);
        mark_referents(sweep, node_find_local(sweep->controller, referent), namespace);
    }
}

/* Checks whether the object is kept even if unused. An image is costly to download again, so it is
 * kept as long as the cluster has it. */
static gboolean is_kept_unused(NodeController *controller, const json_t *object)
{
    KindId kind = object_kind(object)->id;
    if (!object_is_copy(object) || kind == KIND_INSTANCE || kind == KIND_VM || kind == KIND_DISK)
        return TRUE;
    if (!kind_is_image(kind) && !controller->always_copied[kind])
        return FALSE;
    Informer *watch = node_watch(controller, object);
    return !informer_is_live(watch) || node_find_source(watch, object);
}

static json_t *list_local(const NodeController *controller)
{
    json_t *objects = json_array(), *object;
    const char *key;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        json_object_foreach (controller->local[kind] ? informer_all(controller->local[kind]) : NULL,
                             key, object)
            json_array_append(objects, object);
    return objects;
}

static gboolean is_not_in(gpointer key, gpointer informer G_GNUC_UNUSED, gpointer keys)
{
    return !json_object_get(keys, key);
}

static void drop_watches(const Sweep *sweep, const json_t *objects)
{
    g_autoptr(json_t) wanted = json_copy(sweep->needed);
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        g_autofree char *key = object_key(object);
        if (object_is_copy(object) && kind_is_image(object_kind(object)->id))
            json_object_set_new(wanted, key, json_true());
    }
    g_hash_table_foreach_remove(sweep->controller->watched, is_not_in, wanted);
}

static void copy_all_classes(NodeController *controller, GError **error)
{
    const char *key;
    json_t *source;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        json_object_foreach (informer_is_live(controller->always_copied[kind])
                                 ? informer_all(controller->always_copied[kind])
                                 : NULL,
                             key, source)
            if (node_find_source(controller->always_copied[kind], source))
                node_copy(controller, source, *error ? NULL : error);
}

gboolean node_sweep(gpointer owner, const char *key G_GNUC_UNUSED, GError **error)
{
    NodeController *controller = owner;
    copy_all_classes(controller, error);

    g_autoptr(json_t) needed = json_object(), visited = json_object(),
                      objects = list_local(controller);
    Sweep sweep = { controller, needed, visited };
    const char *name;
    json_t *object;
    json_object_foreach (informer_all(controller->instances), name, object)
        mark_referents(&sweep, object, object_namespace(object));
    drop_watches(&sweep, objects);

    size_t i;
    json_array_foreach (objects, i, object)
        if (is_kept_unused(controller, object))
            mark_referents(&sweep, object, object_namespace(object));
    json_array_foreach (objects, i, object) {
        g_autofree char *local_key = object_key(object);
        if (!is_kept_unused(controller, object) && !json_object_get(needed, local_key) &&
            !json_at(object, "status.usedBy") && !object_is_deleting(object))
            informer_delete(controller->local[object_kind(object)->id], object,
                            *error ? NULL : error);
    }
    return !*error;
}
