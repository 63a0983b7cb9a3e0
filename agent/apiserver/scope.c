#include "agent/apiserver/scope.h"

#include "api/columns.h"
#include "api/versions.h"
#include "model/redaction.h"

void scope_clear(Scope *scope)
{
    g_clear_pointer(&scope->namespace, g_free);
    g_clear_pointer(&scope->selector, g_ptr_array_unref);
}

gboolean scope_matches(const Scope *scope, const json_t *object)
{
    return object && json_text_is(object, "kind", scope->kind->name) &&
           (!scope->namespace || json_text_is(object, "metadata.namespace", scope->namespace)) &&
           selector_matches(scope->selector, object);
}

json_t *scope_present(const Scope *scope, json_t *object)
{
    g_autoptr(json_t) shown = scope->is_redacted ? redaction_apply(object) : json_incref(object);
    if (scope->version == scope->kind->versions[0])
        return g_steal_pointer(&shown);
    json_t *converted = json_deep_copy(shown);
    version_from_stored(scope->kind, scope->version, converted);
    return converted;
}

GPtrArray *scope_candidates(const Scope *scope, const Store *store)
{
    return store_list_packed(store, scope->kind->id, scope->namespace,
                             selector_only_name(scope->selector));
}

json_t *scope_tabulate(const Scope *scope, json_t *object)
{
    if (!scope->table)
        return object;
    g_autoptr(json_t) objects = json_pack("[o]", object);
    return columns_table(scope->kind, objects, object_version(object), scope->table);
}
