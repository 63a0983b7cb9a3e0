#include "cluster/access.h"

#include <gio/gio.h>

#include "cluster/cluster_resources.h"
#include "cluster/objects/names.h"

#define RBAC "rbac.authorization.k8s.io"

GBytes *access_rules(void)
{
    return g_resource_lookup_data(cluster_get_resource(), "/cluster/access.yaml", 0, NULL);
}

static void bind_role(json_t *bindings, const char *role_kind, const char *role,
                      const char *namespace)
{
    json_t *subjects = json_pack("[{s:s, s:s, s:s}, {s:s, s:s, s:s}]", "apiGroup", RBAC, "kind",
                                 "Group", "name", "dvpnode:hosts", "kind", "ServiceAccount", "name",
                                 "dvpnode-host", "namespace", SYSTEM_NAMESPACE);
    json_array_append_new(
        bindings, json_pack("{s:s, s:s, s:{s:s, s:s*}, s:{s:s, s:s, s:s}, s:o}", "apiVersion",
                            RBAC "/v1", "kind", namespace ? "RoleBinding" : "ClusterRoleBinding",
                            "metadata", "name", role, "namespace", namespace, "roleRef", "apiGroup",
                            RBAC, "kind", role_kind, "name", role, "subjects", subjects));
}

json_t *access_bindings(const char *const *namespaces)
{
    json_t *bindings = json_array();
    bind_role(bindings, "ClusterRole", "dvpnode-host", NULL);
    bind_role(bindings, "Role", "dvpnode-host", NODE_LEASE_NAMESPACE);
    bind_role(bindings, "ClusterRole", "dvpnode-leader", NULL);
    bind_role(bindings, "Role", "dvpnode-leader", SYSTEM_NAMESPACE);
    for (; namespaces && *namespaces; namespaces++)
        bind_role(bindings, "ClusterRole", "dvpnode-secrets", *namespaces);
    return bindings;
}
