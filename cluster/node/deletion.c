/* Detects deletions that are caused by deleting a CRD. That is how dvpnode is uninstalled from a
 * cluster, and it must not delete the disks on every host. */
#include "base/clock.h"
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/definition.h"
#include "model/membership.h"

static gboolean check_definition(NodeController *controller, KindId kind, const Instance *instance,
                                 gboolean *is_removed, GError **error)
{
    g_autofree char *name = definition_name(&kinds[kind]);
    g_autoptr(Object) definition = NULL;
    if (!remote_find(controller->cluster, &definition_kind, NULL, name, &definition, error))
        return FALSE;
    /* A CRD that is newer than the instance has been deleted and applied again. */
    *is_removed |= !definition || object_is_deleting(definition) ||
                   clock_parse(definition->metadata.creation_timestamp) >
                       clock_parse(instance->metadata.creation_timestamp);
    return TRUE;
}

gboolean node_is_uninstalled(NodeController *controller, const Instance *instance,
                             gboolean *is_uninstalled, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *is_uninstalled = FALSE;
    if (check_definition(controller, KIND_INSTANCE, instance, is_uninstalled, &cause) &&
        (!membership_owner(instance) ||
         check_definition(controller, KIND_INSTANCE_GROUP, instance, is_uninstalled, &cause)))
        return TRUE;
    if (!error_is(cause, ERROR_FORBIDDEN)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    /* Either the roles lack that permission, or they are being deleted along with the CRDs. The
     * instance is still readable only in the first case. */
    g_autoptr(Object) readable = NULL;
    return remote_find(controller->cluster, &kinds[KIND_INSTANCE], object_namespace(instance),
                       object_name(instance), &readable, error);
}
