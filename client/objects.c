#include "client/objects.h"

#include "base/error.h"

static Object *call(Client *client, const Kind *kind, const char *method, const char *path,
                    const json_t *body, GError **error)
{
    g_autoptr(json_t) response = client_call(client, method, path, body, NULL, error);
    g_autoptr(Object) object = object_from_json(response);
    if (object_kind(object) == kind)
        return g_steal_pointer(&object);
    if (response)
        fail(error, ERROR_FAILED, "the agent's response is not a %s", kind->name);
    return NULL;
}

Object *client_get_object(Client *client, KindId kind, const char *namespace, const char *name,
                          GError **error)
{
    g_autofree char *path = kind_path(&kinds[kind], NULL, namespace, name);
    return call(client, &kinds[kind], "GET", path, NULL, error);
}

GPtrArray *client_list_objects(Client *client, KindId kind, const char *namespace, GError **error)
{
    g_autofree char *path = kind_path(&kinds[kind], NULL, namespace, NULL);
    g_autoptr(json_t) response = client_get(client, path, error);
    return response ? object_array_from_json(json_at(response, "items")) : NULL;
}

Object *client_create_object(Client *client, AnyObject any, gboolean dry_run, GError **error)
{
    g_autofree char *path = kind_path(object_kind(any), NULL, object_namespace(any), NULL);
    g_autofree char *url = g_strconcat(path, dry_run ? "?dryRun=All" : "", NULL);
    g_autoptr(json_t) body = object_to_json(any);
    return call(client, object_kind(any), "POST", url, body, error);
}

Object *client_patch_object(Client *client, AnyObject any, const json_t *patch, GError **error)
{
    g_autofree char *path = object_path(any);
    return call(client, object_kind(any), "PATCH", path, patch, error);
}
