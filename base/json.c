#include "base/json.h"

#include "base/error.h"

void json_release(gpointer value)
{
    json_decref(value);
}

json_t *json_at(const json_t *root, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        root = json_object_getn(root, path, (size_t)(dot - path));
    return json_object_get(root, path);
}

const char *json_text_at(const json_t *root, const char *path)
{
    return json_string_value(json_at(root, path));
}

gint64 json_integer_at(const json_t *root, const char *path)
{
    return json_integer_value(json_at(root, path));
}

gboolean json_text_is(const json_t *root, const char *path, const char *expected)
{
    return g_strcmp0(json_text_at(root, path), expected) == 0;
}

void json_put(json_t *root, const char *path, json_t *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        size_t length = (size_t)(dot - path);
        if (value && !json_is_object(json_object_getn(root, path, length)))
            json_object_setn_new(root, path, length, json_object());
        root = json_object_getn(root, path, length);
    }
    if (value)
        json_object_set_new(root, path, value);
    else
        json_object_del(root, path);
}

void json_put_text(json_t *root, const char *path, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_put(root, path, json_string(valid));
}

json_t *json_ensure_array(json_t *root, const char *path)
{
    if (!json_is_array(json_at(root, path)))
        json_put(root, path, json_array());
    return json_at(root, path);
}

gboolean json_same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

gboolean json_same_at(const json_t *a, const json_t *b, const char *path)
{
    return json_same(json_at(a, path), json_at(b, path));
}

gboolean json_array_has_text(const json_t *array, const char *text)
{
    for (size_t i = 0; text && i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
            return TRUE;
    return FALSE;
}

char *json_join_texts(const json_t *array, const char *separator)
{
    GString *text = g_string_new(NULL);
    size_t i;
    json_t *item;
    json_array_foreach (array, i, item)
        g_string_append_printf(text, "%s%s", i ? separator : "", json_string_value(item));
    return g_string_free(text, FALSE);
}

gboolean json_is_deeper_than(json_t *value, unsigned depth)
{
    if (!json_is_object(value) && !json_is_array(value))
        return FALSE;
    if (depth == 0)
        return TRUE;

    const char *key;
    size_t i;
    json_t *child;
    json_object_foreach (value, key, child)
        if (json_is_deeper_than(child, depth - 1))
            return TRUE;
    json_array_foreach (value, i, child)
        if (json_is_deeper_than(child, depth - 1))
            return TRUE;
    return FALSE;
}

size_t json_text_count_values(const char *text, gsize length)
{
    size_t count = 0;
    gboolean in_string = FALSE;
    for (gsize i = 0; i < length && count <= JSON_MAX_VALUES; i++) {
        in_string ^= text[i] == '"';
        if (in_string)
            i += text[i] == '\\';
        else
            count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    }
    return count;
}

json_t *json_parse(const char *text, gsize length, GError **error)
{
    if (json_text_count_values(text, length) > JSON_MAX_VALUES) {
        fail(error, ERROR_TOO_LARGE, "the JSON has more than 100,000 values; send less at once");
        return NULL;
    }
    json_error_t failure;
    g_autoptr(json_t) value =
        json_loadb(text ? text : "", length, JSON_REJECT_DUPLICATES, &failure);
    if (value ? json_is_deeper_than(value, JSON_MAX_DEPTH)
              : json_error_code(&failure) == json_error_stack_overflow) {
        fail(error, ERROR_BAD_REQUEST, "the JSON is nested deeper than %d levels", JSON_MAX_DEPTH);
        return NULL;
    }
    if (!value) {
        /* jansson quotes the input after "near", and the input may be a secret. */
        g_auto(GStrv) parts = g_strsplit(failure.text, " near ", 2);
        fail(error, ERROR_BAD_REQUEST, "not valid JSON at line %d, column %d: %s", failure.line,
             failure.column, parts[0]);
    }
    return g_steal_pointer(&value);
}

char *json_print(const json_t *value)
{
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
}

char *json_digest(const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
