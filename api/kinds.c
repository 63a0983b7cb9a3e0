#include "api/kinds.h"

#include "api/schema.h"
#include "api/types.h"
#include "base/error.h"
#include "base/text.h"

#define DVP_GROUP "virtualization.deckhouse.io"
#define DVPNODE_GROUP "dvpnode.io"

// clang-format off
const Kind kinds[KIND_COUNT] = {
    { "DVPInstanceClass", "deckhouse.io", { "v1alpha1" }, "dvpinstanceclasses", "class", &instance_class_type_info, KIND_INSTANCE_CLASS },
    { "DVPInstance", DVPNODE_GROUP, { "v1alpha1" }, "dvpinstances", "instance", &instance_type_info, KIND_INSTANCE, .namespaced = TRUE },
    { "VirtualMachine", DVP_GROUP, { "v1alpha2" }, "virtualmachines", "vm", &vm_type_info, KIND_VM, .namespaced = TRUE },
    { "VirtualDisk", DVP_GROUP, { "v1alpha2" }, "virtualdisks", "vd", &volume_type_info, KIND_DISK, .namespaced = TRUE },
    { "VirtualImage", DVP_GROUP, { "v1alpha2" }, "virtualimages", "vi", &volume_type_info, KIND_IMAGE, .namespaced = TRUE },
    { "ClusterVirtualImage", DVP_GROUP, { "v1alpha2" }, "clustervirtualimages", "cvi", &volume_type_info, KIND_CLUSTER_IMAGE },
    { "VirtualMachineClass", DVP_GROUP, { "v1alpha2", "v1alpha3" }, "virtualmachineclasses", "vmclass", &vm_class_type_info, KIND_VM_CLASS },
    { "Secret", "", { "v1" }, "secrets", NULL, &secret_type_info, KIND_SECRET, .namespaced = TRUE },
    { "Event", "", { "v1" }, "events", "ev", &event_type_info, KIND_EVENT, .namespaced = TRUE },
    { "StorageClass", "storage.k8s.io", { "v1" }, "storageclasses", "sc", &storage_class_type_info, KIND_STORAGE_CLASS },
    { "GPUClass", DVPNODE_GROUP, { "v1alpha1" }, "gpuclasses", NULL, &gpu_class_type_info, KIND_GPU_CLASS },
    { "GPUQuarantine", DVPNODE_GROUP, { "v1alpha1" }, "gpuquarantines", NULL, &gpu_quarantine_type_info, KIND_GPU_QUARANTINE },
    { "Host", DVPNODE_GROUP, { "v1alpha1" }, "hosts", NULL, &host_type_info, KIND_HOST },
    { "VirtualMachineOperation", DVP_GROUP, { "v1alpha2" }, "virtualmachineoperations", "vmop", &operation_type_info, KIND_VM_OPERATION, .namespaced = TRUE },
    { "PriorityClass", "scheduling.k8s.io", { "v1" }, "priorityclasses", "pc", &priority_class_type_info, KIND_PRIORITY_CLASS },
    { "VirtualMachineBlockDeviceAttachment", DVP_GROUP, { "v1alpha2" }, "virtualmachineblockdeviceattachments", "vmbda", &attachment_type_info, KIND_ATTACHMENT, .namespaced = TRUE },
    { "VirtualDiskSnapshot", DVP_GROUP, { "v1alpha2" }, "virtualdisksnapshots", "vds", &volume_type_info, KIND_DISK_SNAPSHOT, .namespaced = TRUE },
    { "VirtualMachineIPAddress", DVP_GROUP, { "v1alpha2" }, "virtualmachineipaddresses", "vmip", &vm_address_type_info, KIND_VM_ADDRESS, .namespaced = TRUE },
    { "Peer", DVPNODE_GROUP, { "v1alpha1" }, "peers", NULL, &peer_type_info, KIND_PEER },
    { "Migration", DVPNODE_GROUP, { "v1alpha1" }, "migrations", NULL, &migration_type_info, KIND_MIGRATION },
    { "DVPInstanceGroup", DVPNODE_GROUP, { "v1alpha1" }, "dvpinstancegroups", "group", &instance_group_type_info, KIND_INSTANCE_GROUP, .namespaced = TRUE },
};
// clang-format on

const Kind *kind_by_name(const char *name)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (g_strcmp0(kind->name, name) == 0)
            return kind;
    return NULL;
}

gboolean kind_is_image(KindId kind)
{
    return kind == KIND_IMAGE || kind == KIND_CLUSTER_IMAGE;
}

gboolean kind_takes_uploads(KindId kind)
{
    return kind_is_image(kind) || kind == KIND_DISK;
}

gboolean kind_is_read_only(KindId kind)
{
    return kind == KIND_MIGRATION;
}

static gboolean has_alias(const Kind *kind, const char *word)
{
    if (g_ascii_strcasecmp(word, kind->name) == 0 || g_str_equal(word, kind->plural))
        return TRUE;
    if (!kind->short_name || !g_str_has_prefix(word, kind->short_name))
        return FALSE;
    const char *suffix = word + strlen(kind->short_name);
    const char *plural_suffix = g_str_has_suffix(kind->short_name, "s") ? "es" : "s";
    /* "vds" is the short name of VirtualDiskSnapshot, not the plural of "vd". */
    return !*suffix || (g_str_equal(suffix, plural_suffix) && !g_str_equal(word, "vds"));
}

const Kind *kind_by_alias(const char *alias, GError **error)
{
    g_autofree char *word = g_ascii_strdown(alias, (gssize)strcspn(alias, "."));
    const char *plurals[KIND_COUNT + 1] = { NULL };
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        if (has_alias(kind, word))
            return kind;
        plurals[kind->id] = kind->plural;
    }
    g_autofree char *quoted = text_quote(alias);
    g_autofree char *all = g_strjoinv(", ", (char **)plurals);
    fail(error, ERROR_NOT_FOUND, "%s is not a kind; use one of %s", quoted, all);
    return NULL;
}

char *kind_api_version(const Kind *kind, const char *version)
{
    return g_strconcat(kind->group, *kind->group ? "/" : "", version ? version : kind->versions[0],
                       NULL);
}

const char *kind_find_version(const Kind *kind, const char *api_version)
{
    for (const char *const *version = kind->versions; *version; version++) {
        g_autofree char *known = kind_api_version(kind, *version);
        if (g_strcmp0(known, api_version) == 0)
            return *version;
    }
    return NULL;
}

json_t *kind_schema(const Kind *kind, const char *version)
{
    if (!version || g_str_equal(version, kind->versions[0]))
        return schema_load(kind->name);
    g_autofree char *name = g_strconcat(kind->name, ".", version, NULL);
    return schema_load(name);
}

char *kind_path(const Kind *kind, const char *version, const char *namespace, const char *name)
{
    g_autofree char *api_version = kind_api_version(kind, version);
    GString *path = g_string_new(*kind->group ? "/apis/" : "/api/");
    g_string_append(path, api_version);
    if (kind->namespaced && namespace)
        g_string_append_uri_escaped(g_string_append(path, "/namespaces/"), namespace, NULL, FALSE);
    g_string_append_printf(path, "/%s", kind->plural);
    if (name)
        g_string_append_uri_escaped(g_string_append(path, "/"), name, NULL, FALSE);
    return g_string_free(path, FALSE);
}

char *kind_label(const Kind *kind, const char *name)
{
    g_autofree char *singular = g_ascii_strdown(kind->name, -1);
    return g_strconcat(singular, "/", name, NULL);
}
