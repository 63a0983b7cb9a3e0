/* Handles get, list and watch requests. */
#include "agent/apiserver/call.h"
#include "agent/apiserver/listing.h"
#include "base/error.h"
#include "base/text.h"
#include "model/scale.h"

/* The first supported type in Accept decides between a Table and plain JSON. */
static gboolean wants_table(const char *accept)
{
    g_auto(GStrv) types = g_strsplit(accept ? accept : "", ",", -1);
    for (char **type = types; *type; type++) {
        if (!text_matches(*type, "^ *(application/json|\\*/\\*) *(;|$)"))
            continue;
        if (!text_matches(*type, "; *as="))
            return FALSE;
        if (text_matches(*type, "; *as=Table *(;|$)") && text_matches(*type, "; *v=v1 *(;|$)"))
            return TRUE;
    }
    return FALSE;
}

static gboolean read_table_options(Call *call, GError **error)
{
    static const char *const choices[] = { "Metadata", "Object", "None", NULL };
    if (!wants_table(call->request->accept))
        return TRUE;
    const char *given = call_parameter(call, "includeObject");
    int choice = given ? text_index(choices, given) : 0;
    if (choice < 0)
        return fail(error, ERROR_BAD_REQUEST, "includeObject must be Metadata, Object or None");
    call->scope.table = choices[choice];
    return TRUE;
}

gboolean call_get(Call *call, GError **error)
{
    if (call_is_set(call, "watch"))
        return fail(error, ERROR_BAD_REQUEST,
                    "to watch one object, watch its kind with fieldSelector=metadata.name=NAME");
    const Object *object = read_table_options(call, error) ? call_find_object(call, error) : NULL;
    if (object)
        call->response->json = scope_tabulate(&call->scope, scope_present(&call->scope, object));
    return object != NULL;
}

gboolean call_get_scale(Call *call, GError **error)
{
    const InstanceGroup *group = as_instance_group(call_find_object(call, error));
    if (group)
        call->response->json = scale_of(group);
    return group != NULL;
}

static gboolean start_watch(Call *call, GError **error)
{
    gint64 since = 0;
    gboolean send_initial_events = call_is_set(call, "sendInitialEvents");
    if (!call_read_number(call, "resourceVersion", G_MAXINT64, &since, error) ||
        !call_read_number(call, "timeoutSeconds", G_MAXINT32, &call->response->timeout_s, error))
        return FALSE;
    if (send_initial_events)
        since = 0;
    else if (!since && call_parameter(call, "sendInitialEvents"))
        since = store_revision(call->runtime->store);
    Watch *watch = watch_new(call->runtime->store, call->backend->history, &call->scope, since,
                             send_initial_events, error);
    if (!watch)
        return FALSE;
    call->response->body_stream = (BodyStream){ &watch_stream_ops, watch };
    call->response->is_endless = TRUE;
    return TRUE;
}

gboolean call_list(Call *call, GError **error)
{
    Scope *scope = &call->scope;
    scope->selector = selector_parse(scope->kind, call_parameter(call, "labelSelector"),
                                     call_parameter(call, "fieldSelector"), error);
    if (!scope->selector || !read_table_options(call, error))
        return FALSE;
    if (call_is_set(call, "watch"))
        return start_watch(call, error);

    call->response->body_stream = listing_new(call->runtime->store, scope);
    return TRUE;
}
