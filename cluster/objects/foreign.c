#include "cluster/objects/foreign.h"

// clang-format off
#define OBJECT_FIELDS                                                                              \
    { "apiVersion", &text_type_info, offsetof(Object, api_version) },                              \
    { "kind", &kind_type_info, offsetof(Object, kind) },                                           \
    { "metadata", &object_meta_type_info, offsetof(Object, metadata) }
// clang-format on

static const FieldInfo node_fields[] = {
    OBJECT_FIELDS,
    { "spec", &node_spec_type_info, offsetof(Node, spec) },
    { "status", &node_status_type_info, offsetof(Node, status) },
};
static const FieldInfo pod_fields[] = {
    OBJECT_FIELDS,
    { "spec", &pod_spec_type_info, offsetof(Pod, spec) },
    { "status", &pod_status_type_info, offsetof(Pod, status) },
};
static const FieldInfo lease_fields[] = {
    OBJECT_FIELDS,
    { "spec", &lease_spec_type_info, offsetof(LeaseObject, spec) },
};

const TypeInfo node_type_info = { TYPE_STRUCT, sizeof(Node), G_N_ELEMENTS(node_fields),
                                  node_fields };
const TypeInfo pod_type_info = { TYPE_STRUCT, sizeof(Pod), G_N_ELEMENTS(pod_fields), pod_fields };
const TypeInfo lease_type_info = { TYPE_STRUCT, sizeof(LeaseObject), G_N_ELEMENTS(lease_fields),
                                   lease_fields };

const Kind node_kind = { "Node", "", { "v1" }, "nodes", NULL, &node_type_info, KIND_COUNT };
const Kind pod_kind = { "Pod",          "",         { "v1" },          "pods", NULL,
                        &pod_type_info, KIND_COUNT, .namespaced = TRUE };
const Kind lease_kind = { "Lease", "coordination.k8s.io", { "v1" },   "leases",
                          NULL,    &lease_type_info,      KIND_COUNT, .namespaced = TRUE };
const Kind definition_kind = { "CustomResourceDefinition",
                               "apiextensions.k8s.io",
                               { "v1" },
                               "customresourcedefinitions",
                               NULL,
                               &object_type_info,
                               KIND_COUNT };

Object *cluster_object_from_json(const Kind *kind, json_t *json)
{
    if (!json)
        return NULL;
    /* A foreign kind would be kept as an unknown value. */
    json_object_del(json, "kind");
    json_put(json, "metadata.managedFields", NULL);
    Object *object = g_malloc0(kind->type->size);
    type_from_json(kind->type, object, json);
    object->references = 1;
    /* The items in lists of built-in Kubernetes kinds have no apiVersion or kind. */
    object->kind = kind;
    text_take(&object->api_version, kind_api_version(kind, NULL));
    return object;
}
