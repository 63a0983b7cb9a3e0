#include "api/object.h"

#include "base/text.h"

json_t *object_new(KindId kind, const char *namespace, const char *name)
{
    g_autofree char *api_version = kind_api_version(&kinds[kind], NULL);
    return json_pack("{s:s, s:s, s:{s:s, s:s*}}", "apiVersion", api_version, "kind",
                     kinds[kind].name, "metadata", "name", name, "namespace",
                     kinds[kind].namespaced ? namespace : NULL);
}

const Kind *object_kind(const json_t *object)
{
    return kind_by_name(json_text_at(object, "kind"));
}

const char *object_name(const json_t *object)
{
    return json_text_at(object, "metadata.name");
}

const char *object_display_name(const json_t *object)
{
    const char *prefix = json_text_at(object, "metadata.generateName");
    return object_name(object) ? object_name(object) : prefix ? prefix : "";
}

const char *object_namespace(const json_t *object)
{
    return json_text_at(object, "metadata.namespace");
}

const char *object_uid(const json_t *object)
{
    return json_text_at(object, "metadata.uid");
}

gint64 object_version(const json_t *object)
{
    const char *version = json_text_at(object, "metadata.resourceVersion");
    return version ? g_ascii_strtoll(version, NULL, 10) : 0;
}

void object_set_version(json_t *object, gint64 revision)
{
    json_put(object, "metadata.resourceVersion", json_sprintf("%" G_GINT64_FORMAT, revision));
}

const char *object_annotation(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(json_at(object, "metadata.annotations"), key));
}

void object_annotate(json_t *object, const char *key, const char *value)
{
    if (value && !json_at(object, "metadata.annotations"))
        json_put(object, "metadata.annotations", json_object());
    if (value)
        json_object_set_new(json_at(object, "metadata.annotations"), key, json_string(value));
    else
        json_object_del(json_at(object, "metadata.annotations"), key);
}

const char *object_label_value(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(json_at(object, "metadata.labels"), key));
}

/* Removes `old_keys` from a metadata map, adds the entries of `source`, and returns their keys. */
static json_t *replace_entries(json_t *metadata, const char *field, const json_t *old_keys,
                               const json_t *source)
{
    if (!json_at(metadata, field))
        json_put(metadata, field, json_object());
    json_t *entries = json_at(metadata, field), *value;
    size_t i;
    json_array_foreach (json_at(old_keys, field), i, value)
        json_object_del(entries, json_string_value(value));

    json_t *keys = json_array();
    const char *key;
    json_object_foreach (json_at(source, field), key, value) {
        json_object_set(entries, key, value);
        json_array_append_new(keys, json_string(key));
    }
    return keys;
}

void object_sync_metadata(json_t *object, const json_t *source, const char *keys_annotation)
{
    json_t *metadata = json_at(object, "metadata");
    const char *listed = object_annotation(object, keys_annotation);
    g_autoptr(json_t) old_keys = listed ? json_parse(listed, strlen(listed), NULL) : NULL;
    g_autoptr(json_t) keys = json_object();
    json_put(keys, "labels", replace_entries(metadata, "labels", old_keys, source));
    json_put(keys, "annotations", replace_entries(metadata, "annotations", old_keys, source));

    g_autofree char *list = json_object_size(source) ? json_print(keys) : NULL;
    object_annotate(object, keys_annotation, list);
}

json_t *object_copy_with_metadata(const json_t *object)
{
    json_t *copy = json_copy((json_t *)object);
    json_put(copy, "metadata", json_deep_copy(json_at(object, "metadata")));
    return copy;
}

void object_remove_finalizer(json_t *object, const char *finalizer)
{
    json_t *finalizers = json_at(object, "metadata.finalizers");
    json_array_remove_text(finalizers, finalizer);
    if (!json_array_size(finalizers))
        json_put(object, "metadata.finalizers", NULL);
}

gboolean object_has_finalizer(const json_t *object, const char *finalizer)
{
    return json_array_has_text(json_at(object, "metadata.finalizers"), finalizer);
}

gboolean object_is_deleting(const json_t *object)
{
    return json_at(object, "metadata.deletionTimestamp") != NULL;
}

gboolean object_is_paused(const json_t *object)
{
    return text_is_true(object_annotation(object, PAUSED_ANNOTATION));
}

gboolean object_is_observed(const json_t *object)
{
    return json_same(json_at(object, "status.observedGeneration"),
                     json_at(object, "metadata.generation"));
}

char *object_key(const json_t *object)
{
    return object_key_for(object_kind(object)->id, object_namespace(object), object_name(object));
}

char *object_key_for(KindId kind, const char *namespace, const char *name)
{
    return g_strconcat(kinds[kind].name, "/", kinds[kind].namespaced && namespace ? namespace : "",
                       "/", name, NULL);
}

char *object_path(const json_t *object)
{
    const Kind *kind = object_kind(object);
    return kind_path(kind, kind_find_version(kind, json_text_at(object, "apiVersion")),
                     object_namespace(object), object_name(object));
}

char *object_label(const json_t *object)
{
    return kind_label(object_kind(object), object_display_name(object));
}

char *object_arguments(const json_t *object)
{
    g_autofree char *label = object_label(object);
    const char *namespace = object_namespace(object);
    if (!namespace || g_str_equal(namespace, DEFAULT_NAMESPACE))
        return g_steal_pointer(&label);
    return g_strconcat(label, " -n ", namespace, NULL);
}

GPtrArray *object_gpu_class_names(const json_t *gpus)
{
    GPtrArray *names = g_ptr_array_new();
    size_t i;
    json_t *gpu;
    json_array_foreach (gpus, i, gpu)
        if (json_text_at(gpu, "gpuClassName"))
            g_ptr_array_add(names, (gpointer)json_text_at(gpu, "gpuClassName"));
    g_ptr_array_sort(names, text_compare_items);
    return names;
}

json_t *object_find_in(const json_t *objects, KindId kind, const char *name)
{
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object)
        if (object_kind(object)->id == kind && json_text_is(object, "metadata.name", name))
            return object;
    return NULL;
}

json_t *object_find_device(const json_t *references, const json_t *device)
{
    size_t i;
    json_t *reference;
    json_array_foreach (references, i, reference)
        if (json_same_at(reference, device, "kind") && json_same_at(reference, device, "name"))
            return reference;
    return NULL;
}

void object_set_owner(json_t *object, const json_t *owner)
{
    json_put(object, "metadata.ownerReferences",
             json_pack("[{s:s, s:s, s:s, s:s, s:b}]", "apiVersion",
                       json_text_at(owner, "apiVersion"), "kind", json_text_at(owner, "kind"),
                       "name", object_name(owner), "uid", object_uid(owner), "controller", TRUE));
}

void object_drop_owner(json_t *object, const char *uid)
{
    /* `uid` may point into the reference that is about to be removed. */
    g_autofree char *dropped = g_strdup(uid);
    json_t *references = json_at(object, "metadata.ownerReferences");
    for (size_t i = json_array_size(references); i-- > 0;)
        if (json_text_is(json_array_get(references, i), "uid", dropped))
            json_array_remove(references, i);
    if (!json_array_size(references))
        json_put(object, "metadata.ownerReferences", NULL);
}

gboolean object_is_owned_by(const json_t *object, const json_t *owner)
{
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(object, "metadata.ownerReferences"), i, reference)
        if (json_text_is(reference, "uid", object_uid(owner)))
            return TRUE;
    return FALSE;
}
