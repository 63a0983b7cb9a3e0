#include "cluster/objects/copy.h"

#include "base/text.h"
#include "model/membership.h"
#include "model/sizing.h"

static json_t *content_of(const json_t *object)
{
    json_t *content = json_copy((json_t *)object);
    json_put(content, "metadata", NULL);
    json_put(content, "status", NULL);
    /* The cluster's default must not affect the host's own VMs. */
    json_put(content, "globalDefault", NULL);
    if (object_kind(object)->id == KIND_INSTANCE) {
        json_put(content, "spec", json_copy(json_at(object, "spec")));
        json_put(content, "spec." SPREAD_FIELD, NULL);
    }
    return content;
}

static json_t *metadata_of(const json_t *source)
{
    static const char *const dropped[] = {
        "kubectl.kubernetes.io/last-applied-configuration",
        DEFAULT_CLASS_ANNOTATION,
        COPIED_KEYS_ANNOTATION,
        STAGED_ANNOTATION,
    };
    json_t *metadata = json_pack("{s:{}, s:{}}", "labels", "annotations");
    json_object_update(json_at(metadata, "labels"), json_at(source, "metadata.labels"));
    json_object_update(json_at(metadata, "annotations"), json_at(source, "metadata.annotations"));
    json_object_set_new(json_at(metadata, "labels"), COPY_LABEL, json_string("true"));
    for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
        json_object_del(json_at(metadata, "annotations"), dropped[i]);
    return metadata;
}

static json_t *build_with_metadata(const json_t *source, const json_t *existing,
                                   const json_t *metadata)
{
    g_autoptr(json_t) blank =
        object_new(object_kind(source)->id, object_namespace(source), object_name(source));
    json_t *copy = content_of(source), *group = membership_owner(source);
    json_put(copy, "metadata", json_deep_copy(json_at(existing ? existing : blank, "metadata")));
    json_put(copy, "status", json_incref(json_at(existing, "status")));
    object_sync_metadata(copy, metadata, COPIED_KEYS_ANNOTATION);

    /* The agent obeys a group's requests only for an instance that a group owns. */
    if (membership_owner(copy))
        object_drop_owner(copy, json_text_at(membership_owner(copy), "uid"));
    if (group && object_kind(source)->id == KIND_INSTANCE)
        json_array_append(json_ensure_array(copy, "metadata.ownerReferences"), group);
    return copy;
}

json_t *copy_build(const json_t *source, const json_t *existing)
{
    g_autoptr(json_t) metadata = metadata_of(source);
    return build_with_metadata(source, existing, metadata);
}

json_t *copy_build_staged(const json_t *instance)
{
    g_autoptr(json_t) metadata = metadata_of(instance);
    json_object_set_new(json_at(metadata, "annotations"), STAGED_ANNOTATION, json_string("true"));
    json_object_set_new(json_at(metadata, "annotations"), PAUSED_ANNOTATION, json_string("true"));
    return build_with_metadata(instance, NULL, metadata);
}

gboolean copy_is_staged(const json_t *copy)
{
    return object_annotation(copy, STAGED_ANNOTATION) && !json_at(copy, "status.classSnapshot");
}

static gboolean is_built_in(const json_t *object)
{
    KindId kind = object_kind(object)->id;
    const char *name = object_name(object);
    return (kind == KIND_VM_CLASS && g_str_equal(name, BUILTIN_VM_CLASS)) ||
           (kind == KIND_STORAGE_CLASS && g_str_equal(name, BUILTIN_STORAGE_CLASS)) ||
           (kind == KIND_PRIORITY_CLASS && g_str_has_prefix(name, "system-"));
}

gboolean copy_is_satisfied_by(const json_t *source, const json_t *own)
{
    g_autoptr(json_t) theirs = content_of(source), ours = content_of(own);
    json_put(theirs, "description", NULL);
    json_put(ours, "description", NULL);
    return is_built_in(own) || (json_same(theirs, ours) &&
                                !sizing_annotations_differ(source, own, "metadata.annotations"));
}

/* A reference is a name, or an object with a name and optionally a kind and a namespace. */
// clang-format off
static const struct {
    KindId kind;
    const char *path;
    const char *path_in_items; /* Set if `path` is a list. Empty for the items themselves. */
} references[] = {
    { KIND_INSTANCE_CLASS, "spec.instanceClassName" },
    { KIND_SECRET, "spec.cloudInit.secretName" },
    { KIND_VM_ADDRESS, "spec.virtualMachineIPAddressName" },

    { KIND_VM_CLASS, "spec.virtualMachine.virtualMachineClassName" },
    { KIND_PRIORITY_CLASS, "spec.virtualMachine.priorityClassName" },
    { KIND_GPU_CLASS, "spec.virtualMachine.gpus", "gpuClassName" },
    { KIND_IMAGE, "spec.rootDisk.image" },
    { KIND_STORAGE_CLASS, "spec.rootDisk.storageClass" },
    { KIND_STORAGE_CLASS, "spec.etcdDisk.storageClass" },
    { KIND_STORAGE_CLASS, "spec.additionalDisks", "storageClass" },

    { KIND_IMAGE, "spec.dataSource.objectRef" },
    { KIND_SECRET, "spec.dataSource.http.secretRef" },
    { KIND_SECRET, "spec.dataSource.containerImage.imagePullSecret" },

    { KIND_VM_CLASS, "spec.virtualMachineClassName" },
    { KIND_PRIORITY_CLASS, "spec.priorityClassName" },
    { KIND_GPU_CLASS, "spec.gpus", "gpuClassName" },
    { KIND_SECRET, "spec.provisioning.userDataRef" },
    { KIND_IMAGE, "spec.blockDeviceRefs", "" },
};
// clang-format on

static void add_referent(json_t *list, KindId default_kind, const json_t *reference,
                         const char *namespace)
{
    const char *name =
        json_is_string(reference) ? json_string_value(reference) : json_text_at(reference, "name");
    const Kind *kind = object_kind(reference) ? object_kind(reference) : &kinds[default_kind];
    const char *explicit_namespace = json_text_at(reference, "namespace");
    const char *effective_namespace =
        text_is_empty(explicit_namespace) ? namespace : explicit_namespace;
    /* Snapshots always belong to a host, and are never copied. */
    if (!text_is_empty(name) && (effective_namespace || !kind->namespaced) &&
        kind->id != KIND_DISK_SNAPSHOT)
        json_array_append_new(list, object_new(kind->id, effective_namespace, name));
}

json_t *copy_list_references(const json_t *object, const char *namespace)
{
    KindId kind = object_kind(object)->id;
    const char *effective_namespace = kind == KIND_INSTANCE_CLASS  ? namespace
                                      : kind == KIND_CLUSTER_IMAGE ? DEFAULT_NAMESPACE
                                                                   : object_namespace(object);
    json_t *list = json_array(), *item;
    for (size_t i = 0; i < G_N_ELEMENTS(references); i++) {
        json_t *value = json_at(object, references[i].path);
        const char *inner = references[i].path_in_items;
        size_t at;
        if (!inner) {
            add_referent(list, references[i].kind, value, effective_namespace);
            continue;
        }
        json_array_foreach (value, at, item)
            add_referent(list, references[i].kind, *inner ? json_at(item, inner) : item,
                         effective_namespace);
    }
    if (kind == KIND_DISK)
        add_referent(list, KIND_STORAGE_CLASS,
                     json_at(object, "spec.persistentVolumeClaim.storageClassName"), NULL);
    return list;
}
