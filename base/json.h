/* Helpers for jansson: access by path (keys joined by dots, such as "spec.cpu.cores"), comparison,
 * and parsing with limits for untrusted input. */
#pragma once

#include <glib.h>
#include <jansson.h>

enum {
    JSON_MAX_BYTES = 3 * 1024 * 1024,
    JSON_MAX_DEPTH = 64,
    JSON_MAX_VALUES = 100 * 1000,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Calls json_decref. For use as a GDestroyNotify. */
void json_release(gpointer value);

/* Read the value at `path`. Results are borrowed, and are NULL, 0 or FALSE if the value is absent
 * or has another type. `root` may be NULL. */
json_t *json_at(const json_t *root, const char *path);
const char *json_text_at(const json_t *root, const char *path);
gint64 json_integer_at(const json_t *root, const char *path);
gboolean json_text_is(const json_t *root, const char *path, const char *expected);

/* Set the field at `path`, creating parent objects as needed. NULL removes the field. json_put
 * takes ownership of `value`. */
void json_put(json_t *root, const char *path, json_t *value);
void json_put_text(json_t *root, const char *path, const char *text);

/* Returns the array at `path`, creating it if it is absent. */
json_t *json_ensure_array(json_t *root, const char *path);

/* Like json_equal, but two absent values are equal. */
gboolean json_same(const json_t *a, const json_t *b);
gboolean json_same_at(const json_t *a, const json_t *b, const char *path);

gboolean json_array_has_text(const json_t *array, const char *text);
char *json_join_texts(const json_t *array, const char *separator);
gboolean json_is_deeper_than(json_t *value, unsigned depth);

/* Estimates the number of values in JSON text, stopping once past JSON_MAX_VALUES. Call it before
 * parsing, because two bytes of text can take 200 bytes of memory. */
size_t json_text_count_values(const char *text, gsize length);

/* Rejects duplicate keys, nesting beyond JSON_MAX_DEPTH, and more than JSON_MAX_VALUES values. */
json_t *json_parse(const char *text, gsize length, GError **error);
char *json_print(const json_t *value);

/* Returns the SHA-256 of a value in hex, independent of key order. */
char *json_digest(const json_t *value);
