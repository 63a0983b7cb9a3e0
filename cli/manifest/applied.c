#include "cli/manifest/applied.h"

#include "api/unstructured.h"

#define APPLIED_KEYS_ANNOTATION "dvpnode.io/applied-keys"

static void apply_keys(json_t *metadata, const json_t *written, const char *field,
                       const json_t *old_keys, json_t *new_keys)
{
    json_t *given = json_at(written, field), *entries = json_at(metadata, field), *value;
    if (given && !entries)
        json_put(metadata, field, entries = json_object());
    size_t i;
    const char *key;
    json_array_foreach (json_at(old_keys, field), i, value)
        json_object_del(entries, json_string_value(value));
    json_object_foreach (given, key, value) {
        if (g_str_equal(key, APPLIED_KEYS_ANNOTATION))
            continue;
        json_object_set(entries, key, value);
        json_array_append_new(json_ensure_array(new_keys, field), json_string(key));
    }
}

json_t *applied_object(const json_t *stored, const json_t *written)
{
    static const char *const replaced[] = { "name", "generateName", "namespace", "finalizers",
                                            "ownerReferences" };
    json_t *given = json_at(written, "metadata");
    json_t *metadata = stored ? json_deep_copy(json_at(stored, "metadata")) : json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(replaced); i++)
        json_object_set(metadata, replaced[i], json_at(given, replaced[i]));

    g_autoptr(json_t) old_keys =
        json_loads(unstructured_annotation(stored, APPLIED_KEYS_ANNOTATION), 0, NULL);
    g_autoptr(json_t) new_keys = json_object();
    apply_keys(metadata, given, "labels", old_keys, new_keys);
    apply_keys(metadata, given, "annotations", old_keys, new_keys);
    g_autofree char *keys = json_object_size(new_keys) ? json_print(new_keys) : NULL;

    json_t *object = json_deep_copy(written);
    json_put(object, "metadata", metadata);
    unstructured_annotate(object, APPLIED_KEYS_ANNOTATION, keys);
    json_put(object, "status", json_incref(json_at(stored, "status")));
    return object;
}
