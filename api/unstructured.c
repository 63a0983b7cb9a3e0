#include "api/unstructured.h"

#include "base/text.h"

const Kind *unstructured_kind(const json_t *object)
{
    return kind_by_name(json_text_at(object, "kind"));
}

const char *unstructured_name(const json_t *object)
{
    return json_text_at(object, "metadata.name");
}

const char *unstructured_display_name(const json_t *object)
{
    const char *prefix = json_text_at(object, "metadata.generateName");
    return unstructured_name(object) ? unstructured_name(object) : prefix ? prefix : "";
}

const char *unstructured_namespace(const json_t *object)
{
    return json_text_at(object, "metadata.namespace");
}

const char *unstructured_uid(const json_t *object)
{
    return json_text_at(object, "metadata.uid");
}

gint64 unstructured_version(const json_t *object)
{
    return text_number_after(json_text_at(object, "metadata.resourceVersion"), "");
}

void unstructured_set_version(json_t *object, gint64 revision)
{
    json_put(object, "metadata.resourceVersion", json_sprintf("%" G_GINT64_FORMAT, revision));
}

const char *unstructured_annotation(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(json_at(object, "metadata.annotations"), key));
}

void unstructured_annotate(json_t *object, const char *key, const char *value)
{
    if (value && !json_at(object, "metadata.annotations"))
        json_put(object, "metadata.annotations", json_object());
    if (value)
        json_object_set_new(json_at(object, "metadata.annotations"), key, json_string(value));
    else
        json_object_del(json_at(object, "metadata.annotations"), key);
}

char *unstructured_key(const json_t *object)
{
    return object_key_for(unstructured_kind(object)->id, unstructured_namespace(object),
                          unstructured_name(object));
}

char *unstructured_path(const json_t *object)
{
    const Kind *kind = unstructured_kind(object);
    return kind_path(kind, kind_find_version(kind, json_text_at(object, "apiVersion")),
                     unstructured_namespace(object), unstructured_name(object));
}

char *unstructured_label(const json_t *object)
{
    return kind_label(unstructured_kind(object), unstructured_display_name(object));
}
