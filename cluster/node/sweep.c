/* Which copies and watches the host keeps. An instance or a disk is never deleted here. */
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

typedef struct {
    Bridge *bridge;
    json_t *needed; /* By object_key. */
    json_t *walked; /* The same, with the namespace that it was reached from. */
} Sweep;

static void need_referents(Sweep *sweep, const json_t *object, const char *namespace)
{
    g_autoptr(json_t) referents = object ? copy_list_referents(object, namespace) : NULL;
    size_t i;
    json_t *referent;
    json_array_foreach (referents, i, referent) {
        g_autofree char *key = object_key(referent);
        g_autofree char *way = g_strconcat(key, " ", namespace, NULL);
        if (json_object_get(sweep->walked, way))
            continue;
        json_object_set_new(sweep->walked, way, json_true());
        json_object_set_new(sweep->needed, key, json_true());
        Mirror *watch = g_hash_table_lookup(sweep->bridge->watched, key);
        need_referents(sweep, watch ? bridge_source(watch, referent) : NULL, namespace);
        need_referents(sweep, bridge_local(sweep->bridge, referent), namespace);
    }
}

/* An image is costly to fetch again, so it stays while the cluster has it. */
static gboolean lasts_unused(Bridge *bridge, const json_t *object)
{
    KindId kind = object_kind(object)->id;
    if (!object_is_copy(object) || kind == KIND_INSTANCE || kind == KIND_VM || kind == KIND_DISK)
        return TRUE;
    if (!kind_is_image(kind) && !bridge->whole[kind])
        return FALSE;
    Mirror *watch = bridge_watch(bridge, object);
    return !mirror_is_live(watch) || bridge_source(watch, object);
}

static json_t *list_local(const Bridge *bridge)
{
    json_t *objects = json_array(), *object;
    const char *key;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        json_object_foreach (bridge->local[kind] ? mirror_all(bridge->local[kind]) : NULL, key,
                             object)
            json_array_append(objects, object);
    return objects;
}

static gboolean is_not_in(gpointer key, gpointer mirror G_GNUC_UNUSED, gpointer keys)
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
    g_hash_table_foreach_remove(sweep->bridge->watched, is_not_in, wanted);
}

static void copy_whole_kinds(Bridge *bridge, GError **error)
{
    const char *key;
    json_t *source;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        json_object_foreach (mirror_is_live(bridge->whole[kind]) ? mirror_all(bridge->whole[kind])
                                                                 : NULL,
                             key, source)
            if (bridge_source(bridge->whole[kind], source))
                bridge_copy(bridge, source, *error ? NULL : error);
}

gboolean bridge_sweep(gpointer owner, const char *key G_GNUC_UNUSED, GError **error)
{
    Bridge *bridge = owner;
    copy_whole_kinds(bridge, error);

    g_autoptr(json_t) needed = json_object(), walked = json_object(), objects = list_local(bridge);
    Sweep sweep = { bridge, needed, walked };
    const char *name;
    json_t *object;
    json_object_foreach (mirror_all(bridge->records), name, object)
        need_referents(&sweep, object, object_namespace(object));
    drop_watches(&sweep, objects);

    size_t i;
    json_array_foreach (objects, i, object)
        if (lasts_unused(bridge, object))
            need_referents(&sweep, object, object_namespace(object));
    json_array_foreach (objects, i, object) {
        g_autofree char *own_key = object_key(object);
        if (!lasts_unused(bridge, object) && !json_object_get(needed, own_key) &&
            !json_at(object, "status.usedBy") && !object_is_deleting(object))
            mirror_delete(bridge->local[object_kind(object)->id], object, *error ? NULL : error);
    }
    return !*error;
}
