#pragma once

#include <glib.h>
#include <jansson.h>

enum {
    JSON_MAX_BYTES = 3 * 1024 * 1024,
    JSON_MAX_DEPTH = 64,
    JSON_MAX_VALUES = 100 * 1000,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* json_decref for GLib's containers. */
void json_release(gpointer value);

/* Paths are keys joined by dots. The readers take NULL roots, and give NULL, 0 or FALSE for what
 * is absent or of another type. Their results are borrowed. */
json_t *json_at(const json_t *root, const char *path);
const char *json_text_at(const json_t *root, const char *path);
gint64 json_integer_at(const json_t *root, const char *path);
gboolean json_text_is(const json_t *root, const char *path, const char *expected);

/* Takes over `value` and makes the objects on the way to it. NULL removes the field. */
void json_put(json_t *root, const char *path, json_t *value);
void json_put_text(json_t *root, const char *path, const char *text);

/* The array at `path`, which is made if it is absent. */
json_t *json_ensure_array(json_t *root, const char *path);

/* Like json_equal, but two absent values are equal. */
gboolean json_same(const json_t *a, const json_t *b);
gboolean json_same_at(const json_t *a, const json_t *b, const char *path);

gboolean json_array_has_text(const json_t *array, const char *text);
void json_array_remove_text(json_t *array, const char *text);
char *json_join_texts(const json_t *array, const char *separator);
gboolean json_is_deeper_than(json_t *value, unsigned depth);

/* A value of two bytes can take 200 in a tree, so this is asked before one is built. It stops
 * counting once it is past JSON_MAX_VALUES. */
size_t json_text_count_values(const char *text, gsize length);

/* Refuses duplicate keys, nesting past JSON_MAX_DEPTH, and more than JSON_MAX_VALUES. */
json_t *json_parse(const char *text, gsize length, GError **error);
char *json_print(const json_t *value);

/* SHA-256, in hex. The order of keys does not count. */
char *json_digest(const json_t *value);
