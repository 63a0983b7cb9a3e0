/* Copies the objects that an instance refers to. The host may supply any that the cluster lacks. */
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/copy.h"

typedef struct {
    NodeController *controller;
    const char *namespace;
    gboolean only_classes;
    json_t *visited;
} Walk;

json_t *node_find_source(const Informer *informer, const json_t *object)
{
    g_autofree char *key = cluster_key(object);
    json_t *source = informer_get(informer, key);
    gboolean is_foreign = object_kind(object)->id == KIND_STORAGE_CLASS &&
                          !json_text_is(source, "provisioner", LOCAL_PROVISIONER);
    return is_foreign ? NULL : source;
}

gboolean node_copy(NodeController *controller, const json_t *source, GError **error)
{
    g_autoptr(json_t) normalized = cluster_object_normalize(source, error);
    if (!normalized)
        return FALSE;
    Informer *informer = controller->local[object_kind(source)->id];
    json_t *local = node_find_local(controller, source);
    g_autofree char *label = object_label(source);
    if (local && !object_is_copy(local))
        return copy_is_satisfied_by(normalized, local) ||
               fail(error, ERROR_INVALID,
                    "the host's own %s differs from the cluster's, and is never overwritten; make "
                    "them the same, or use another name",
                    label);
    g_autoptr(json_t) copy = copy_build(normalized, local);
    return (local ? informer_update(informer, local, copy, error)
                  : informer_create(informer, copy, error)) != NULL;
}

static gboolean copy_all(Walk *walk, const json_t *object, GError **error);

static gboolean copy_one(Walk *walk, const json_t *referent, GError **error)
{
    Informer *informer = node_watch(walk->controller, referent);
    json_t *local = node_find_local(walk->controller, referent);
    const GError *failure = informer_failure(informer);
    g_autofree char *label = object_label(referent);
    gboolean is_unreadable =
        error_is(failure, ERROR_FORBIDDEN) || error_is(failure, ERROR_NOT_FOUND);
    if (!informer_is_live(informer) && !is_unreadable)
        return fail(error, ERROR_TOO_MANY, "%s has not been read yet", label);

    json_t *source = is_unreadable ? NULL : node_find_source(informer, referent);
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
static gboolean copy_all(Walk *walk, const json_t *object, GError **error)
{
    g_autoptr(json_t) referents = copy_list_references(object, walk->namespace);
    g_autoptr(GError) first_error = NULL;
    size_t i;
    json_t *referent;
    json_array_foreach (referents, i, referent) {
        const Kind *kind = object_kind(referent);
        g_autofree char *key = object_key(referent);
        if (walk->only_classes && (kind->namespaced || kind_is_image(kind->id))) {
            node_watch(walk->controller, referent);
        } else if (!json_object_get(walk->visited, key)) {
            json_object_set_new(walk->visited, key, json_true());
            copy_one(walk, referent, first_error ? NULL : &first_error);
        }
    }
    if (!first_error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&first_error));
    return FALSE;
}

gboolean node_copy_references(NodeController *controller, const json_t *instance,
                              gboolean only_classes, GError **error)
{
    g_autoptr(json_t) visited = json_object();
    return copy_all(&(Walk){ controller, object_namespace(instance), only_classes, visited },
                    instance, error);
}
