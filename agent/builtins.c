#include "agent/builtins.h"

#include "agent/admission.h"

static json_t *builtins_list(void)
{
    json_t *generic = object_new(KIND_VM_CLASS, NULL, "generic");
    json_put_text(generic, "spec.cpu.type", "Host");

    json_t *local = object_new(KIND_STORAGE_CLASS, NULL, BUILTIN_STORAGE_CLASS);
    json_put_text(local, "provisioner", LOCAL_PROVISIONER);
    json_put(local, "metadata.annotations", json_pack("{s:s}", DEFAULT_CLASS_ANNOTATION, "true"));
    return json_pack("[o, o]", generic, local);
}

gboolean builtins_include(const json_t *object)
{
    g_autoptr(json_t) builtins = builtins_list();
    size_t i;
    json_t *builtin;
    json_array_foreach (builtins, i, builtin)
        if (json_same_at(builtin, object, "kind") && json_same_at(builtin, object, "metadata.name"))
            return TRUE;
    return FALSE;
}

gboolean builtins_ensure(Agent *agent, GError **error)
{
    g_autoptr(json_t) builtins = builtins_list();
    size_t i;
    json_t *builtin;
    json_array_foreach (builtins, i, builtin) {
        g_autoptr(Problems) problems = problems_new();
        if (store_find(agent->store, object_kind(builtin)->id, NULL, object_name(builtin)))
            continue;
        if (!admit_create(agent, builtin, problems, error))
            return FALSE;
        store_put(agent->store, builtin);
    }
    return store_commit(agent->store, error);
}
