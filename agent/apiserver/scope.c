#include "agent/apiserver/scope.h"

#include "api/columns.h"
#include "api/unstructured.h"
#include "api/versions.h"
#include "base/text.h"
#include "model/redaction.h"

void scope_clear(Scope *scope)
{
    g_clear_pointer(&scope->namespace, g_free);
    g_clear_pointer(&scope->selector, g_ptr_array_unref);
}

gboolean scope_matches(const Scope *scope, const Object *object)
{
    return object_kind(object) == scope->kind &&
           (!scope->namespace || text_equal(object_namespace(object), scope->namespace)) &&
           selector_matches(scope->selector, object);
}

json_t *scope_present(const Scope *scope, AnyObject object)
{
    g_autoptr(json_t) json = object_to_json(object);
    if (scope->version != scope->kind->versions[0])
        version_from_stored(scope->kind, scope->version, json);
    return scope->is_redacted ? redaction_apply(json) : g_steal_pointer(&json);
}

GPtrArray *scope_candidates(const Scope *scope, const Store *store)
{
    GPtrArray *objects = store_list(store, scope->kind->id, scope->namespace);
    for (guint i = 0; i < objects->len; i++)
        object_ref(objects->pdata[i]);
    g_ptr_array_set_free_func(objects, object_unref);
    return objects;
}

json_t *scope_tabulate(const Scope *scope, json_t *object)
{
    if (!scope->table)
        return object;
    g_autoptr(json_t) objects = json_pack("[o]", object);
    return columns_table(scope->kind, objects, unstructured_version(object), scope->table);
}
