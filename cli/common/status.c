#include "cli/common/status.h"

#include "base/error.h"
#include "cli/common/await.h"

gboolean status_is_current(const Options *options, AnyObject object, gint64 deadline_us,
                           GError **error)
{
    if (!object_is_observed(object))
        return FALSE;
    if (object_kind(object)->id != KIND_INSTANCE_GROUP)
        return TRUE;

    const InstanceGroup *group = as_instance_group(object.object);
    /* Fetched each time: the template may name another class, or the class may be recreated. */
    const char *name = group->spec.template.spec.instance_class_name;
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) cause = NULL;
    await_limit_calls(client, deadline_us);
    g_autoptr(Object) class = client_get_object(client, KIND_INSTANCE_CLASS, NULL, name, &cause);
    if (class || error_is(cause, ERROR_NOT_FOUND))
        return group->status.class_generation >= OR_EMPTY(class)->metadata.generation;
    if (!error_is(cause, ERROR_UNREACHABLE))
        g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}
