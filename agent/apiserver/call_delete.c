/* Handles DELETE requests. */
#include "agent/apiserver/call.h"
#include "agent/controllers/storage/disk_guard.h"
#include "agent/migration/lock.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/deletion.h"
#include "api/write_options.h"
#include "base/error.h"

static gboolean check_precondition(const char *field, const char *stored, const char *expected,
                                   GError **error)
{
    return !expected || g_str_equal(stored, expected) ||
           fail(error, ERROR_CONFLICT,
                "the object does not meet the preconditions, as its %s differs; get it again",
                field);
}

static gboolean check_deletion(const Call *call, const Object *object, const DeleteOptions *options,
                               GError **error)
{
    if (builtins_include(object))
        return fail(error, ERROR_FORBIDDEN,
                    "the %s %s is built in; it can be edited, but not deleted",
                    call->scope.kind->name, call->name);
    return check_precondition("metadata.uid", object->metadata.uid, options->uid, error) &&
           check_precondition("metadata.resourceVersion", object->metadata.resource_version,
                              options->resource_version, error) &&
           migration_allows_deletion(call->runtime, object, error) &&
           disk_guard_check_deletion(call->runtime, object, error);
}

gboolean call_delete(Call *call, GError **error)
{
    g_autoptr(Object) object = object_ref(call_find_object(call, error));
    if (!object)
        return FALSE;
    gboolean has_body = call->request->body->len > 0;
    g_autoptr(json_t) body = has_body ? call_read_body(call, error) : NULL;
    DeleteOptions options;
    if ((has_body && !body) ||
        !write_options_read_delete(call->request->query, body, &options, error) ||
        !check_deletion(call, object, &options, error))
        return FALSE;

    g_autoptr(Object) marked = NULL;
    if (options.is_dry_run) {
        marked = deletion_preview(call->runtime, object, options.propagation);
    } else {
        disk_guard_release(call->runtime, object);
        marked = deletion_begin(call->runtime, object, options.propagation);
    }
    if (!store_commit(call->runtime->store, error))
        return FALSE;
    call->response->json = scope_present(&call->scope, marked ? marked : object);
    return TRUE;
}
