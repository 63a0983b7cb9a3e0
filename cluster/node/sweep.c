/* Which copies and watches the host keeps. An instance or a disk is never deleted here. */
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

typedef struct {
    NodeController *controller;
    json_t *needed; /* By object_key. */
    json_t *walked; /* The same, with the namespace that it was reached from. */
} Sweep;

static void need_referents(Sweep *sweep, const json_t *object, const char *namespace)
{
    g_autoptr(json_t) referents = object ? copy_list_references(object, namespace) : NULL;
    size_t i;
    json_t *referent;
    json_array_foreach (referents, i, referent) {
        g_autofree char *key = object_key(referent);
        g_autofree char *way = g_strconcat(key, " ", namespace, NULL);
        if (json_object_get(sweep->walked, way))
            continue;
        json_object_set_new(sweep->walked, way, json_true());
        json_object_set_new(sweep->needed, key, json_true());
        Informer *watch = g_hash_table_lookup(sweep->controller->watched, key);
        need_referents(sweep, watch ? node_find_source(watch, referent) : NULL, namespace);
        need_referents(sweep, node_find_local(sweep->controller, referent), namespace);
    }
}

/* An image is costly to fetch again, so it stays while the cluster has it. */
static gboolean lasts_unused(NodeController *controller, const json_t *object)
{
    KindId kind = object_kind(object)->id;
    if (!object_is_copy(object) || kind == KIND_INSTANCE || kind == KIND_VM || kind == KIND_DISK)
        return TRUE;
    if (!kind_is_image(kind) && !controller->whole[kind])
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

static void copy_whole_kinds(NodeController *controller, GError **error)
{
    const char *key;
    json_t *source;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        json_object_foreach (informer_is_live(controller->whole[kind])
                                 ? informer_all(controller->whole[kind])
                                 : NULL,
                             key, source)
            if (node_find_source(controller->whole[kind], source))
                node_copy(controller, source, *error ? NULL : error);
}

gboolean node_sweep(gpointer owner, const char *key G_GNUC_UNUSED, GError **error)
{
    NodeController *controller = owner;
    copy_whole_kinds(controller, error);

    g_autoptr(json_t) needed = json_object(), walked = json_object(),
                      objects = list_local(controller);
    Sweep sweep = { controller, needed, walked };
    const char *name;
    json_t *object;
    json_object_foreach (informer_all(controller->records), name, object)
        need_referents(&sweep, object, object_namespace(object));
    drop_watches(&sweep, objects);

    size_t i;
    json_array_foreach (objects, i, object)
        if (lasts_unused(controller, object))
            need_referents(&sweep, object, object_namespace(object));
    json_array_foreach (objects, i, object) {
        g_autofree char *own_key = object_key(object);
        if (!lasts_unused(controller, object) && !json_object_get(needed, own_key) &&
            !json_at(object, "status.usedBy") && !object_is_deleting(object))
            informer_delete(controller->local[object_kind(object)->id], object,
                            *error ? NULL : error);
    }
    return !*error;
}
