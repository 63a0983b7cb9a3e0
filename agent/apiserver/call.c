#include "agent/apiserver/call.h"

#include "base/error.h"
#include "base/text.h"

const char *call_parameter(const Call *call, const char *name)
{
    return text_or_null(g_hash_table_lookup(call->request->query, name));
}

gboolean call_is_set(const Call *call, const char *name)
{
    const char *value = call_parameter(call, name);
    return text_is_true(value) || g_strcmp0(value, "1") == 0;
}

gboolean call_read_number(const Call *call, const char *name, gint64 max, gint64 *number,
                          GError **error)
{
    const char *text = call_parameter(call, name);
    return !text || g_ascii_string_to_signed(text, 10, 0, max, number, NULL) ||
           fail(error, ERROR_BAD_REQUEST, "%s must be a whole number from 0 to %" G_GINT64_FORMAT,
                name, max);
}

const Object *call_find_object(const Call *call, GError **error)
{
    const Scope *scope = &call->scope;
    const Object *object =
        store_find(call->runtime->store, scope->kind->id, scope->namespace, call->name);
    g_autofree char *quoted = text_quote(call->name);
    if (!object)
        fail(error, ERROR_NOT_FOUND, "%s %s not found%s%s", scope->kind->name, quoted,
             scope->namespace ? " in the namespace " : "",
             scope->namespace ? scope->namespace : "");
    return object;
}
