#include "cli/manifest/applied.h"

#include "api/object.h"

#define APPLIED_KEYS_ANNOTATION "dvpnode.io/applied-keys"

static void apply_keys(json_t *metadata, const json_t *written, const char *field,
                       const json_t *old_keys, json_t *new_keys)
{
    json_t *given = json_at(json_at(written, "metadata"), field);
    if (given && !json_at(metadata, field))
        json_put(metadata, field, json_object());
    size_t i;
    const char *key;
    json_t *value;
    json_array_foreach (json_at(old_keys, field), i, value)
        json_object_del(json_at(metadata, field), json_string_value(value));
    json_object_foreach (given, key, value) {
        if (g_str_equal(key, APPLIED_KEYS_ANNOTATION))
            continue;
        json_object_set(json_at(metadata, field), key, value);
        json_array_append_new(json_ensure_array(new_keys, field), json_string(key));
    }
}

json_t *applied_object(const json_t *stored, const json_t *written)
{
    static const char *const replaced[] = { "name", "generateName", "namespace", "finalizers",
                                            "ownerReferences" };
    json_t *metadata = stored ? json_deep_copy(json_at(stored, "metadata")) : json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(replaced); i++)
        json_object_set(metadata, replaced[i], json_at(json_at(written, "metadata"), replaced[i]));

    g_autoptr(json_t) old_keys =
        json_loads(object_annotation(stored, APPLIED_KEYS_ANNOTATION), 0, NULL);
    g_autoptr(json_t) new_keys = json_object();
    apply_keys(metadata, written, "labels", old_keys, new_keys);
    apply_keys(metadata, written, "annotations", old_keys, new_keys);
    json_object_del(json_at(metadata, "annotations"), APPLIED_KEYS_ANNOTATION);
    if (json_object_size(new_keys)) {
        g_autofree char *text = json_print(new_keys);
        if (!json_at(metadata, "annotations"))
            json_put(metadata, "annotations", json_object());
        json_object_set_new(json_at(metadata, "annotations"), APPLIED_KEYS_ANNOTATION,
                            json_string(text));
    }

    json_t *object = json_deep_copy(written);
    json_put(object, "metadata", metadata);
    json_put(object, "status", json_incref(json_at(stored, "status")));
    return object;
}
