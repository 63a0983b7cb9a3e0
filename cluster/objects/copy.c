#include "cluster/objects/copy.h"

#include "api/references.h"
#include "model/membership.h"
#include "model/sizing.h"

/* Returns a copy of the object without the fields that apply only in a cluster. */
static Object *content_of(const Object *object)
{
    Object *content = object_copy(object);
    /* The cluster's default must not affect the host's own VMs. */
    if (object->kind->id == KIND_PRIORITY_CLASS)
        type_drop(content->kind->type, content, offsetof(PriorityClass, global_default));
    if (object->kind->id == KIND_INSTANCE)
        typed_drop(&as_instance(content)->spec, topology_spread_constraints);
    return content;
}

static void sync_metadata(Object *copy, const Object *source, gboolean is_staged)
{
    static const char *const dropped[] = {
        "kubectl.kubernetes.io/last-applied-configuration",
        DEFAULT_CLASS_ANNOTATION,
        COPIED_KEYS_ANNOTATION,
        STAGED_ANNOTATION,
    };
    g_autoptr(TextMap) labels = typed_dup(&source->metadata.labels);
    g_autoptr(TextMap) annotations = typed_dup(&source->metadata.annotations);
    map_set(labels, COPY_LABEL, "true");
    for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
        map_set(annotations, dropped[i], NULL);
    if (is_staged) {
        map_set(annotations, STAGED_ANNOTATION, "true");
        map_set(annotations, PAUSED_ANNOTATION, "true");
    }
    object_sync_metadata(copy, labels, annotations, COPIED_KEYS_ANNOTATION);
}

static Object *build(const Object *source, const Object *existing, gboolean is_staged)
{
    g_autoptr(Object) blank =
        object_new(source->kind->id, object_namespace(source), object_name(source));
    Object *copy = content_of(source);
    typed_set(&copy->metadata, existing ? &existing->metadata : &blank->metadata);
    object_set_status(copy, existing);
    sync_metadata(copy, source, is_staged);

    /* The agent obeys a group's requests only for an instance that a group owns. */
    if (membership_owner(copy))
        object_drop_owner(copy, membership_owner(copy)->uid);
    if (membership_owner(source) && source->kind->id == KIND_INSTANCE)
        list_append(&copy->metadata.owner_references, membership_owner(source));
    return copy;
}

Object *copy_build(const Object *source, const Object *existing)
{
    return build(source, existing, FALSE);
}

Instance *copy_build_staged(const Instance *instance)
{
    return as_instance(build(as_object(instance), NULL, TRUE));
}

gboolean copy_is_staged(const Instance *copy)
{
    return object_annotation(copy, STAGED_ANNOTATION) &&
           !typed_is_set(&copy->status.class_snapshot);
}

static gboolean is_built_in(const Object *object)
{
    KindId kind = object->kind->id;
    const char *name = object_name(object);
    return (kind == KIND_VM_CLASS && g_str_equal(name, BUILTIN_VM_CLASS)) ||
           (kind == KIND_STORAGE_CLASS && g_str_equal(name, BUILTIN_STORAGE_CLASS)) ||
           (kind == KIND_PRIORITY_CLASS && g_str_has_prefix(name, "system-"));
}

gboolean copy_is_satisfied_by(const Object *source, const Object *own)
{
    g_autoptr(Object) theirs = content_of(source), ours = content_of(own);
    if (own->kind->id == KIND_PRIORITY_CLASS)
        text_set(&as_priority_class(ours)->description, as_priority_class(theirs)->description);
    return is_built_in(own) ||
           (object_same_spec(theirs, ours) &&
            !sizing_annotations_differ(&source->metadata.annotations, &own->metadata.annotations));
}

/* Snapshots and peers always belong to a host, and an image's StorageClass has no effect. */
static gboolean is_copied(const Kind *from, const Reference *reference)
{
    KindId kind = reference->kind->id;
    return !reference->in_status && kind != KIND_DISK_SNAPSHOT && kind != KIND_PEER &&
           !(kind == KIND_STORAGE_CLASS && kind_is_image(from->id));
}

GPtrArray *copy_list_references(AnyObject any, const char *namespace)
{
    const Kind *kind = any.object->kind;
    const char *fallback = kind->id == KIND_CLUSTER_IMAGE ? DEFAULT_NAMESPACE : namespace;
    GPtrArray *referents = object_array_new();
    g_autoptr(GArray) references = object_references(any);
    for (guint i = 0; i < references->len; i++) {
        const Reference *reference = &g_array_index(references, Reference, i);
        const char *resolved = reference->namespace ? reference->namespace : fallback;
        if (is_copied(kind, reference) && (resolved || !reference->kind->namespaced))
            g_ptr_array_add(referents, object_new(reference->kind->id, resolved, reference->name));
    }
    return referents;
}
