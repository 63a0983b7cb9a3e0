#include "model/validate.h"

#include "api/schema.h"
#include "api/versions.h"
#include "base/text.h"
#include "model/annotations.h"
#include "model/rules.h"

enum {
    MAX_ANNOTATION_BYTES = 256 * 1024,
};

static void check_metadata(const Kind *kind, json_t *object, Problems *problems)
{
    json_t *metadata = json_at(object, "metadata");
    if (metadata && !json_is_object(metadata))
        return;
    if (!json_at(metadata, "name") && !json_at(metadata, "generateName"))
        problems_add(problems, SEVERITY_ERROR, "metadata.name", "is required");
    if (!kind->namespaced)
        json_object_del(metadata, "namespace");

    size_t bytes = 0;
    const char *key;
    json_t *value;
    json_object_foreach (json_at(metadata, "annotations"), key, value)
        bytes += strlen(key) + json_string_length(value);
    if (bytes > MAX_ANNOTATION_BYTES)
        problems_add(problems, SEVERITY_ERROR, "metadata.annotations",
                     "contain %zu bytes; the limit is %d", bytes, MAX_ANNOTATION_BYTES);
}

Object *validate_object(json_t *object, Problems *problems)
{
    const Kind *kind = unstructured_kind(object);
    const char *api_version = json_text_at(object, "apiVersion");
    const char *version = kind_find_version(kind, api_version);
    if (!version) {
        g_autofree char *expected = kind_api_version(kind, NULL);
        g_autofree char *quoted = text_quote(api_version ? api_version : "");
        problems_add(problems, SEVERITY_ERROR, "apiVersion", "%s has no %s; write %s", quoted,
                     kind->name, expected);
        return object_from_json(object);
    }

    json_object_del(object, "status");
    if (json_text_is(object, "metadata.namespace", ""))
        json_put(object, "metadata.namespace", NULL);
    schema_apply(kind_schema(kind, version), object, problems);
    if (version != kind->versions[0])
        version_to_stored(kind, object);
    check_metadata(kind, object, problems);
    annotations_check_sizing(object, problems);
    return rules_apply(object, problems);
}
