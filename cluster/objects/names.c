#include "cluster/objects/names.h"

#include "base/error.h"
#include "model/validate.h"

const Kind node_kind = { "Node", "", { "v1" }, "nodes", .id = KIND_COUNT };
const Kind pod_kind = { "Pod", "", { "v1" }, "pods", .id = KIND_COUNT, .namespaced = TRUE };
const Kind lease_kind = { "Lease",  "coordination.k8s.io", { "v1" },
                          "leases", .id = KIND_COUNT,      .namespaced = TRUE };
const Kind definition_kind = { "CustomResourceDefinition",
                               "apiextensions.k8s.io",
                               { "v1" },
                               "customresourcedefinitions",
                               .id = KIND_COUNT };

json_t *cluster_object_new(const Kind *kind, const char *namespace, const char *name)
{
    g_autofree char *api_version = kind_api_version(kind, NULL);
    return json_pack("{s:s, s:s, s:{s:s*, s:s*}}", "apiVersion", api_version, "kind", kind->name,
                     "metadata", "name", name, "namespace", namespace);
}

char *cluster_key_for(const char *namespace, const char *name)
{
    return namespace ? g_strconcat(namespace, "/", name, NULL) : g_strdup(name);
}

char *cluster_key(const json_t *object)
{
    return cluster_key_for(object_namespace(object), object_name(object));
}

gboolean object_is_copy(const json_t *object)
{
    return object_label_value(object, COPY_LABEL) != NULL;
}

static json_t *validate_as(const json_t *object, const char *version, Problems *problems)
{
    g_autoptr(json_t) bare = json_copy((json_t *)object);
    json_put(bare, "status", NULL);
    g_autoptr(json_t) copy = json_deep_copy(bare);
    g_autofree char *api_version = kind_api_version(object_kind(object), version);
    json_put_text(copy, "apiVersion", api_version);
    validate_object(copy, problems);
    return problems_have_severity(problems, SEVERITY_UNSUPPORTED) ? NULL : g_steal_pointer(&copy);
}

json_t *cluster_object_normalize(const json_t *object, GError **error)
{
    g_autoptr(Problems) problems = problems_new(), second_problems = problems_new();
    json_t *normalized = validate_as(object, NULL, problems);
    /* Without a conversion webhook, an object keeps the form of the version it was written in. */
    const char *second = object_kind(object)->versions[1];
    if (!normalized && second)
        normalized = validate_as(object, second, second_problems);
    if (normalized)
        return normalized;
    g_autofree char *label = object_label(object);
    g_autofree char *causes = problems_join(problems, SEVERITY_UNSUPPORTED);
    fail(error, ERROR_INVALID, "%s is invalid: %s", label, causes);
    return NULL;
}
