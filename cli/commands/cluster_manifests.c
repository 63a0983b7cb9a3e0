/* dvpnode cluster manifests: prints the CRDs, roles and policies that a cluster needs. */
#include "cli/commands/cluster_verbs.h"
#include "cli/common/cluster_config.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_print.h"
#include "cluster/access.h"
#include "cluster/annotation_policy.h"
#include "cluster/objects/definition.h"
#include "cluster/objects/names.h"
#include "cluster/runtime/remote.h"

static json_t *list_definitions(Remote *cluster, gboolean with_deckhouse, GError **error)
{
    g_autoptr(json_t) definitions = json_array();
    for (const KindId *id = defined_kinds; *id != KIND_COUNT; id++) {
        const Kind *kind = &kinds[*id];
        g_autofree char *name = definition_name(kind);
        g_autoptr(Object) existing = NULL;
        if (definition_is_from_deckhouse(kind) && cluster &&
            !remote_find(cluster, &definition_kind, NULL, name, &existing, error))
            return NULL;
        if (existing && g_strcmp0(object_label_value(existing, MANAGER_LABEL), "dvpnode") != 0)
            say("The cluster keeps its own definition of %s.", name);
        else if (with_deckhouse || !definition_is_from_deckhouse(kind))
            json_array_append_new(definitions, definition_build(kind));
    }
    return g_steal_pointer(&definitions);
}

static json_t *list_definitions_for_cluster(const char *kubeconfig, GError **error)
{
    g_autofree char *path = kubeconfig ? g_strdup(kubeconfig) : cluster_config_default_path();
    if (!path) {
        say("No kubeconfig was found, so Deckhouse's kinds are defined too. For a cluster that "
            "already has them, give --kubeconfig.");
        return list_definitions(NULL, TRUE, error);
    }
    g_autoptr(Endpoint) endpoint = cluster_config_read(path, error);
    g_autoptr(Remote) cluster = endpoint ? remote_new(endpoint) : NULL;
    return cluster ? list_definitions(cluster, TRUE, error) : NULL;
}

static void print_documents(const json_t *objects)
{
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        print_line("---");
        yaml_print(object);
    }
}

int cluster_print_manifests(const char *kubeconfig, const gboolean *with_deckhouse,
                            const char *const *secret_namespaces)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) definitions = with_deckhouse
                                        ? list_definitions(NULL, *with_deckhouse, &error)
                                        : list_definitions_for_cluster(kubeconfig, &error);
    if (!definitions) {
        say_failure(error);
        say("dvpnode cannot tell whether the cluster has Deckhouse's CRDs. If it does, give "
            "--deckhouse-crds=false; otherwise give --deckhouse-crds.");
        return EXIT_FAILURE;
    }
    g_autoptr(GBytes) rules = access_rules();
    g_autoptr(json_t) bindings = access_bindings(secret_namespaces);
    g_autoptr(json_t) policies = annotation_policies();
    (void)fputs(g_bytes_get_data(rules, NULL), stdout);
    print_documents(definitions);
    print_documents(bindings);
    print_documents(policies);
    return EXIT_SUCCESS;
}
