#include "api/patch.h"

enum {
    MAX_ENTRIES = 1000,
};

/* Takes ownership of `target`. */
static json_t *merge_into(json_t *target, json_t *patch)
{
    if (!json_is_object(patch) || !json_is_object(target)) {
        json_decref(target);
        if (!json_is_object(patch))
            return json_deep_copy(patch);
        target = json_object();
    }
    const char *key;
    json_t *value;
    json_object_foreach (patch, key, value) {
        if (json_is_null(value))
            json_object_del(target, key);
        else
            json_object_set_new(target, key,
                                merge_into(json_incref(json_object_get(target, key)), value));
    }
    return target;
}

json_t *patch_merge(const json_t *target, json_t *patch)
{
    return merge_into(json_deep_copy(target), patch);
}

/* A finalizer is identified by its text, and an owner reference by its uid. */
static json_t *merge_key(json_t *entry)
{
    return json_is_object(entry) ? json_at(entry, "uid") : entry;
}

static size_t find_entry(const json_t *list, json_t *entry)
{
    size_t i = 0;
    while (i < json_array_size(list) &&
           !json_equal(merge_key(json_array_get(list, i)), merge_key(entry)))
        i++;
    return i;
}

/* Replaces the strategic patch of one metadata list with the complete resulting list. */
static void resolve_list_directives(const json_t *metadata, json_t *changes, const char *field)
{
    g_autofree char *order_key = g_strconcat("$setElementOrder/", field, NULL);
    g_autofree char *removal_key = g_strconcat("$deleteFromPrimitiveList/", field, NULL);
    g_autoptr(json_t) removed = json_incref(json_object_get(changes, removal_key));
    json_object_del(changes, order_key);
    json_object_del(changes, removal_key);
    json_t *given = json_at(changes, field), *stored = json_at(metadata, field), *entry;
    /* A value that is not a list, or is too long, is left for validation to reject. */
    if (given ? !json_is_array(given) || json_array_size(given) > MAX_ENTRIES : !removed)
        return;

    json_t *list = stored ? json_deep_copy(stored) : json_array();
    size_t i;
    json_array_foreach (removed, i, entry)
        json_array_remove(list, find_entry(list, entry));
    json_array_foreach (given, i, entry) {
        size_t at = find_entry(list, entry);
        if (json_text_is(entry, "$patch", "delete"))
            json_array_remove(list, at);
        else if (at < json_array_size(list))
            json_array_set_new(list, at, patch_merge(json_array_get(list, at), entry));
        else
            json_array_append(list, entry);
    }
    json_put(changes, field, list);
}

json_t *patch_merge_strategically(const json_t *target, const json_t *patch)
{
    g_autoptr(json_t) plain = json_deep_copy(patch);
    resolve_list_directives(json_at(target, "metadata"), json_at(plain, "metadata"), "finalizers");
    resolve_list_directives(json_at(target, "metadata"), json_at(plain, "metadata"),
                            "ownerReferences");
    return patch_merge(target, plain);
}

json_t *patch_between(json_t *before, json_t *after)
{
    if (!json_is_object(before) || !json_is_object(after))
        return json_deep_copy(after);

    json_t *patch = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (before, key, value)
        if (!json_object_get(after, key))
            json_object_set_new(patch, key, json_null());
    json_object_foreach (after, key, value)
        if (!json_same(json_object_get(before, key), value))
            json_object_set_new(patch, key, patch_between(json_object_get(before, key), value));
    return patch;
}
