/* Built-in Kubernetes kinds that the agent does not serve.
 *
 * Each has an Object as its first member, which the functions of api/object.h accept. That Object's
 * own status is unused. A CustomResourceDefinition is read as a plain Object. */
#pragma once

#include "api/object.h"

typedef struct {
    Object object;
    NodeSpec spec;
    NodeStatus status;
} Node;

typedef struct {
    Object object;
    PodSpec spec;
    PodStatus status;
} Pod;

typedef struct {
    Object object;
    LeaseSpec spec;
} LeaseObject;

extern const Kind node_kind, pod_kind, lease_kind, definition_kind;
extern const TypeInfo node_type_info, pod_type_info, lease_type_info;

#define as_node(...) OBJECT_CAST(Node, node_type_info, __VA_ARGS__)
#define as_pod(...) OBJECT_CAST(Pod, pod_type_info, __VA_ARGS__)
#define as_lease(...) OBJECT_CAST(LeaseObject, lease_type_info, __VA_ARGS__)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pod, object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LeaseObject, object_unref)

/* Like object_from_json, for any kind. Drops managedFields. Modifies `json`, which may be NULL. */
Object *cluster_object_from_json(const Kind *kind, json_t *json);
