#include "agent/call.h"
#include "base/error.h"

gboolean call_get(Call *call, GError **error)
{
    if (call_is_set(call, "watch"))
        return fail(error, ERROR_BAD_REQUEST,
                    "to watch one object, watch its kind with fieldSelector=metadata.name=NAME");
    json_t *object = call_find_object(call, error);
    call->response->json = object ? scope_present(&call->scope, object) : NULL;
    return object != NULL;
}

static gboolean start_watch(Call *call, GError **error)
{
    gint64 since = 0;
    gboolean sends_all = call_is_set(call, "sendInitialEvents");
    if (!call_read_number(call, "resourceVersion", G_MAXINT64, &since, error) ||
        !call_read_number(call, "timeoutSeconds", G_MAXINT32, &call->response->timeout_s, error))
        return FALSE;
    if (sends_all)
        since = 0;
    else if (!since && call_parameter(call, "sendInitialEvents"))
        since = store_revision(call->agent->store);
    Watch *watch = watch_new(call->agent, &call->scope, since, sends_all, error);
    if (watch)
        call->response->flow = (Flow){ &watch_flow, watch };
    return watch != NULL;
}

gboolean call_list(Call *call, GError **error)
{
    Scope *scope = &call->scope;
    scope->selector = selector_parse(scope->kind, call_parameter(call, "labelSelector"),
                                     call_parameter(call, "fieldSelector"), error);
    if (!scope->selector)
        return FALSE;
    if (call_is_set(call, "watch"))
        return start_watch(call, error);

    const Store *store = call->agent->store;
    g_autofree char *api_version = kind_api_version(scope->kind, scope->version);
    call->response->json = json_pack("{s:s, s:s+, s:{s:o}, s:o}", "apiVersion", api_version, "kind",
                                     scope->kind->name, "List", "metadata", "resourceVersion",
                                     json_sprintf("%" G_GINT64_FORMAT, store_revision(store)),
                                     "items", scope_list(scope, store));
    return TRUE;
}
