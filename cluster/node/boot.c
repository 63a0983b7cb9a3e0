/* Confirms a host boot, after which the agent starts the cluster's VMs. */
#include "cluster/node/controller.h"
#include "cluster/objects/instance.h"

/* Syncs each copy that no cluster instance owns, which stops the copies that were replaced. */
static gboolean check_copies(NodeController *controller, GError **error)
{
    g_autoptr(GList) copies = g_list_copy(informer_all(controller->local[KIND_INSTANCE]));
    for (GList *each = copies; each; each = each->next) {
        const Instance *copy = each->data;
        g_autofree char *key = cluster_key(copy);
        if (object_is_copy(copy) &&
            !cluster_instance_owns_copy(node_find_instance(controller, key), copy) &&
            !node_sync_instance(controller, key, error))
            return FALSE;
    }
    return TRUE;
}

gboolean node_confirm_boot(gpointer owner, const char *key G_GNUC_UNUSED, GError **error)
{
    NodeController *controller = owner;
    const Host *host = node_host(controller);
    const char *boot_id = host->status.boot_id;
    if (!boot_id || g_strcmp0(object_annotation(host, CLUSTER_CHECKED_ANNOTATION), boot_id) == 0)
        return TRUE;
    g_autoptr(Object) confirmed = object_copy(host);
    object_annotate(confirmed, CLUSTER_CHECKED_ANNOTATION, boot_id);
    return check_copies(controller, error) &&
           informer_update(controller->local[KIND_HOST], host, confirmed, error) != NULL;
}
