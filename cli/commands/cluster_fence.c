/* dvpnode cluster fence: declares an unresponsive host to be off. */
#include "base/error.h"
#include "cli/commands/cluster_verbs.h"
#include "cli/common/cluster_config.h"
#include "cli/output/prompt.h"
#include "cli/output/terminal.h"
#include "cluster/objects/instance.h"
#include "cluster/runtime/remote.h"

static gboolean check_host(const char *name, const Node *node, const GPtrArray *instances,
                           GError **error)
{
    if (node ? !object_label_value(&node->object, HOST_KEY) : !instances->len)
        return fail(error, ERROR_NOT_FOUND,
                    "the cluster has no dvpnode host %s. See: kubectl get nodes -l " HOST_KEY,
                    name);
    return node_is_unresponsive(node) ||
           fail(error, ERROR_INVALID,
                "%s is Ready, and only an unresponsive host can be fenced; to "
                "empty it, run dvpnode drain there",
                name);
}

static gboolean confirm(const char *name, const GPtrArray *instances, gboolean is_confirmed,
                        GError **error)
{
    say("By fencing, you confirm that %s is off and will not start its VMs again.", name);
    say("Its instances are recreated on other hosts, with new disks.");
    say("If the host is still running, each instance runs twice until the host reconnects.");
    for (guint i = 0; i < instances->len; i++)
        say("  This replaces %s/%s.", object_namespace(instances->pdata[i]),
            object_name(instances->pdata[i]));
    if (is_confirmed)
        return TRUE;
    return prompt_is_possible()
               ? prompt_confirm("Is it off?", error)
               : fail(error, ERROR_INVALID, "make sure that %s is off, then give --yes", name);
}

/* If the host's Node has been deleted, it is recreated to carry the taint. */
static gboolean taint(Remote *cluster, const char *name, const Object *node, GError **error)
{
    g_autoptr(Object) fenced =
        node ? object_copy(node) : object_new_of_kind(&node_kind, NULL, name);
    Taint fence = { .key = FENCE_TAINT,
                    .value = "nodeshutdown",
                    .effect = TAINT_EFFECT_NO_EXECUTE };
    if (!node)
        map_set(&fenced->metadata.labels, HOST_KEY, name);
    if (!node_is_fenced(as_node(fenced)))
        list_append(&as_node(fenced)->spec.taints, &fence);
    g_autoptr(Object) stored =
        node ? remote_update(cluster, node, fenced, error) : remote_create(cluster, fenced, error);
    return stored != NULL;
}

static gboolean fence(Remote *cluster, const char *name, gboolean is_confirmed, GError **error)
{
    g_autofree char *path = kind_path(&kinds[KIND_INSTANCE], NULL, NULL, NULL);
    g_autoptr(Object) node = NULL;
    g_autoptr(json_t) list = remote_call(
        cluster, "GET", g_strconcat(path, "?fieldSelector=" PLACEMENT_HOST "%3D", name, NULL), NULL,
        error);
    g_autoptr(GPtrArray) instances = object_array_from_json(json_at(list, "items"));
    return list && remote_find(cluster, &node_kind, NULL, name, &node, error) &&
           check_host(name, as_node(node), instances, error) &&
           confirm(name, instances, is_confirmed, error) && taint(cluster, name, node, error);
}

int cluster_fence(const char *kubeconfig, const char *name, gboolean is_confirmed)
{
    g_autofree char *path = kubeconfig ? g_strdup(kubeconfig) : cluster_config_default_path();
    if (!path)
        return say_usage("fence needs --kubeconfig");
    g_autoptr(GError) error = NULL;
    g_autoptr(Endpoint) endpoint = cluster_config_read(path, &error);
    g_autoptr(Remote) cluster = endpoint ? remote_new(endpoint) : NULL;
    if (!cluster || !fence(cluster, name, is_confirmed, &error))
        return say_failure(error);
    print_line("node/%s fenced", name);
    say("To use it again once it is back: kubectl taint node %s " FENCE_TAINT "-", name);
    return EXIT_SUCCESS;
}
