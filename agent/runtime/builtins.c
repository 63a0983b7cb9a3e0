#include "agent/runtime/builtins.h"

#include "agent/runtime/admission.h"
#include "api/formats.h"

static PriorityClass *new_priority_class(const char *name, int value)
{
    PriorityClass *class = as_priority_class(object_new(KIND_PRIORITY_CLASS, NULL, name));
    class->value = value;
    return class;
}

/* The Host object keeps this name even if the hostname changes later. */
static Object *new_host(void)
{
    g_autofree char *hostname = g_ascii_strdown(g_get_host_name(), -1);
    g_autofree char *name_error = format_check("name", hostname);
    const char *name = name_error || strlen(hostname) > 63 ? "localhost" : hostname;
    Object *host = object_new(KIND_HOST, NULL, name);
    map_set(&host->metadata.labels, HOST_NAME_LABEL, name);
    map_set(&host->metadata.labels, "kubernetes.io/os", "linux");
    map_set(&host->metadata.labels, "kubernetes.io/arch", "amd64");
    return host;
}

static GPtrArray *builtins_list(void)
{
    VmClass *generic = as_vm_class(object_new(KIND_VM_CLASS, NULL, BUILTIN_VM_CLASS));
    generic->spec.cpu.type = CPU_TYPE_HOST;

    StorageClass *local =
        as_storage_class(object_new(KIND_STORAGE_CLASS, NULL, BUILTIN_STORAGE_CLASS));
    text_set(&local->provisioner, LOCAL_PROVISIONER);
    object_annotate(local, DEFAULT_CLASS_ANNOTATION, "true");

    GPtrArray *builtins = object_array_new();
    g_ptr_array_add(builtins, generic);
    g_ptr_array_add(builtins, local);
    g_ptr_array_add(builtins, new_priority_class("system-cluster-critical", 2000000000));
    g_ptr_array_add(builtins, new_priority_class("system-node-critical", 2000001000));
    return builtins;
}

gboolean builtins_include(AnyObject any)
{
    g_autoptr(GPtrArray) builtins = builtins_list();
    KindId kind = any.object->kind->id;
    return kind == KIND_HOST || object_find_in(builtins, kind, object_name(any));
}

gboolean builtins_ensure(Runtime *runtime, GError **error)
{
    g_autoptr(GPtrArray) builtins = builtins_list();
    if (!store_host(runtime->store))
        g_ptr_array_add(builtins, new_host());

    for (guint i = 0; i < builtins->len; i++) {
        Object *builtin = builtins->pdata[i];
        g_autoptr(Problems) problems = problems_new();
        if (store_find(runtime->store, builtin->kind->id, NULL, object_name(builtin)))
            continue;
        if (!admit_create(runtime, builtin, problems, error))
            return FALSE;
        store_put(runtime->store, builtin);
    }
    return store_commit(runtime->store, error);
}
