/* Copies the objects that an instance refers to. The host may supply any that the cluster lacks. */
#include "base/error.h"
#include "base/text.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

typedef struct {
    NodeController *controller;
    const char *namespace;
    gboolean only_classes;
    GHashTable *visited;
} Walk;

const Object *node_find_source(const Informer *informer, const Object *object)
{
    g_autofree char *key = cluster_key(object);
    const Object *source = informer_get(informer, key);
    gboolean is_foreign = source && source->kind->id == KIND_STORAGE_CLASS &&
                          !text_equal(as_storage_class(source)->provisioner, LOCAL_PROVISIONER);
    return is_foreign ? NULL : source;
}

gboolean node_copy(NodeController *controller, AnyObject source, GError **error)
{
    g_autoptr(Object) normalized = cluster_object_normalize(source, error);
    if (!normalized)
        return FALSE;
    Informer *informer = controller->local[object_kind(source)->id];
    const Object *local = node_find_local(controller, source);
    g_autofree char *label = object_label(source);
    if (local && !object_is_copy(local))
        return copy_is_satisfied_by(normalized, local) ||
               fail(error, ERROR_INVALID,
                    "the host's own %s differs from the cluster's, and is never overwritten; make "
                    "them the same, or use another name",
                    label);
    g_autoptr(Object) copy = copy_build(normalized, local);
    return (local ? informer_update(informer, local, copy, error)
                  : informer_create(informer, copy, error)) != NULL;
}

static gboolean copy_all(Walk *walk, const Object *object, GError **error);

static gboolean copy_one(Walk *walk, const Object *referent, GError **error)
{
    Informer *informer = node_watch(walk->controller, referent);
    const Object *local = node_find_local(walk->controller, referent);
    const GError *failure = informer_failure(informer);
    g_autofree char *label = object_label(referent);
    gboolean is_unreadable =
        error_is(failure, ERROR_FORBIDDEN) || error_is(failure, ERROR_NOT_FOUND);
    if (!informer_is_live(informer) && !is_unreadable)
        return fail(error, ERROR_TOO_MANY, "%s has not been read yet", label);

    const Object *source = is_unreadable ? NULL : node_find_source(informer, referent);
    if (source)
        return copy_all(walk, source, error) && node_copy(walk->controller, source, error);
    if (local && !(is_unreadable && object_is_copy(local)))
        return TRUE;
    if (is_unreadable)
        return fail(error, ERROR_INVALID, "cannot read %s: %s%s", label, failure->message,
                    object_kind(referent)->id == KIND_SECRET
                        ? "; see dvpnode cluster manifests --secrets-in"
                        : "");
    return fail(error, ERROR_INVALID, "%s is neither in the cluster nor on the host", label);
}

/* Continues after a failure, so that all the watches start together. */
static gboolean copy_all(Walk *walk, const Object *object, GError **error)
{
    g_autoptr(GPtrArray) referents = copy_list_references(object, walk->namespace);
    g_autoptr(GError) first_error = NULL;
    for (guint i = 0; i < referents->len; i++) {
        const Object *referent = referents->pdata[i];
        const Kind *kind = object_kind(referent);
        if (walk->only_classes && (kind->namespaced || kind_is_image(kind->id))) {
            node_watch(walk->controller, referent);
        } else if (g_hash_table_add(walk->visited, object_key(referent))) {
            copy_one(walk, referent, first_error ? NULL : &first_error);
        }
    }
    if (!first_error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&first_error));
    return FALSE;
}

gboolean node_copy_references(NodeController *controller, const Instance *instance,
                              gboolean only_classes, GError **error)
{
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return copy_all(&(Walk){ controller, object_namespace(instance), only_classes, visited },
                    as_object(instance), error);
}
