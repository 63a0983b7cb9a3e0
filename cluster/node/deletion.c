/* Deleting a CRD deletes every object of its kind. That is how dvpnode is taken out of a cluster,
 * and no wish to lose the disks of the whole fleet. */
#include "base/clock.h"
#include "base/error.h"
#include "cluster/node/controller.h"
#include "cluster/objects/definition.h"
#include "model/membership.h"

static gint64 creation_s(const json_t *object)
{
    return clock_parse(json_text_at(object, "metadata.creationTimestamp"));
}

static gboolean check_definition(NodeController *controller, KindId kind, const json_t *record,
                                 gboolean *is_removed, GError **error)
{
    g_autofree char *name = definition_name(&kinds[kind]);
    g_autoptr(json_t) definition = NULL;
    if (!remote_find(controller->cluster, &definition_kind, NULL, name, &definition, error))
        return FALSE;
    /* One that is newer than the record has been deleted and applied again. */
    *is_removed |= !definition || object_is_deleting(definition) ||
                   creation_s(definition) > creation_s(record);
    return TRUE;
}

gboolean node_is_uninstalled(NodeController *controller, const json_t *record,
                             gboolean *is_uninstalled, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *is_uninstalled = FALSE;
    if (check_definition(controller, KIND_INSTANCE, record, is_uninstalled, &cause) &&
        (!membership_owner(record) ||
         check_definition(controller, KIND_INSTANCE_GROUP, record, is_uninstalled, &cause)))
        return TRUE;
    if (!error_is(cause, ERROR_FORBIDDEN)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    /* Either the roles lack that right, or they are being deleted along with the CRDs. Only in the
     * first case can the record still be read. */
    g_autoptr(json_t) readable = NULL;
    return remote_find(controller->cluster, &kinds[KIND_INSTANCE], object_namespace(record),
                       object_name(record), &readable, error);
}
