#include "cluster/objects/names.h"

#include "base/error.h"
#include "model/validate.h"

char *cluster_key_for(const char *namespace, const char *name)
{
    return namespace ? g_strconcat(namespace, "/", name, NULL) : g_strdup(name);
}

char *cluster_key(AnyObject any)
{
    return cluster_key_for(object_namespace(any), object_name(any));
}

gboolean object_is_copy(AnyObject any)
{
    return object_label_value(any, COPY_LABEL) != NULL;
}

static Object *validate_as(const Object *object, const char *version, Problems *problems)
{
    g_autoptr(Object) bare = object_copy(object);
    text_take(&bare->api_version, kind_api_version(object->kind, version));
    g_autoptr(json_t) json = object_to_json(bare);
    json_object_del(json, "status");
    g_autoptr(Object) valid = validate_object(json, problems);
    return problems_have_severity(problems, SEVERITY_UNSUPPORTED) ? NULL : g_steal_pointer(&valid);
}

Object *cluster_object_normalize(AnyObject any, GError **error)
{
    const Object *object = any.object;
    g_autoptr(Problems) problems = problems_new(), second_problems = problems_new();
    Object *normalized = validate_as(object, NULL, problems);
    /* Without a conversion webhook, an object keeps the form of the version it was written in. */
    const char *second = object->kind->versions[1];
    if (!normalized && second)
        normalized = validate_as(object, second, second_problems);
    if (normalized)
        return normalized;
    g_autofree char *label = object_label(object);
    g_autofree char *causes = problems_join(problems, SEVERITY_UNSUPPORTED);
    fail(error, ERROR_INVALID, "%s is invalid: %s", label, causes);
    return NULL;
}
