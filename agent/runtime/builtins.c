#include "agent/runtime/builtins.h"

#include "agent/runtime/admission.h"
#include "api/formats.h"

static json_t *new_priority_class(const char *name, int value)
{
    json_t *class = object_new(KIND_PRIORITY_CLASS, NULL, name);
    json_put(class, "value", json_integer(value));
    return class;
}

/* The Host object keeps this name even if the hostname changes later. */
static json_t *new_host(void)
{
    g_autofree char *hostname = g_ascii_strdown(g_get_host_name(), -1);
    g_autofree char *name_error = format_check("name", hostname);
    const char *name = name_error || strlen(hostname) > 63 ? "localhost" : hostname;
    json_t *host = object_new(KIND_HOST, NULL, name);
    json_put(host, "metadata.labels",
             json_pack("{s:s, s:s, s:s}", HOST_NAME_LABEL, name, "kubernetes.io/os", "linux",
                       "kubernetes.io/arch", "amd64"));
    return host;
}

static json_t *builtins_list(void)
{
    json_t *generic = object_new(KIND_VM_CLASS, NULL, BUILTIN_VM_CLASS);
    json_put_text(generic, "spec.cpu.type", "Host");

    json_t *local = object_new(KIND_STORAGE_CLASS, NULL, BUILTIN_STORAGE_CLASS);
    json_put_text(local, "provisioner", LOCAL_PROVISIONER);
    json_put(local, "metadata.annotations", json_pack("{s:s}", DEFAULT_CLASS_ANNOTATION, "true"));
    return json_pack("[o, o, o, o]", generic, local,
                     new_priority_class("system-cluster-critical", 2000000000),
                     new_priority_class("system-node-critical", 2000001000));
}

gboolean builtins_include(const json_t *object)
{
    g_autoptr(json_t) builtins = builtins_list();
    size_t i;
    json_t *builtin;
    json_array_foreach (builtins, i, builtin)
        if (json_same_at(builtin, object, "kind") && json_same_at(builtin, object, "metadata.name"))
            return TRUE;
    return object_kind(object)->id == KIND_HOST;
}

gboolean builtins_ensure(Agent *agent, GError **error)
{
    g_autoptr(json_t) builtins = builtins_list();
    if (!store_host(agent->store))
        json_array_append_new(builtins, new_host());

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
