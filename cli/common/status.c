#include "cli/common/status.h"

#include "base/error.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"

gboolean status_is_current(const Options *options, const json_t *object, gint64 deadline_us,
                           GError **error)
{
    if (!object_is_observed(object))
        return FALSE;
    if (object_kind(object)->id != KIND_INSTANCE_GROUP)
        return TRUE;

    /* Fetched each time: the template may name another class, or the class may be recreated. */
    g_autofree char *path =
        kind_path(&kinds[KIND_INSTANCE_CLASS], NULL, NULL, json_text_at(object, GROUP_CLASS_FIELD));
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) cause = NULL;
    await_limit_calls(client, deadline_us);
    g_autoptr(json_t) class = client_get(client, path, &cause);
    if (class || error_is(cause, ERROR_NOT_FOUND))
        return json_integer_at(object, "status.classGeneration") >=
               json_integer_at(class, "metadata.generation");
    if (!error_is(cause, ERROR_UNREACHABLE))
        g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}
