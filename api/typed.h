/* Operations on the structs that the build generates from the schemas (see api/types.h).
 *
 * A struct owns its strings, lists and nested structs. Read its fields directly: one that is absent
 * is NULL, 0 or empty, also inside a nested struct that is absent. Assign only numbers, booleans,
 * enums and kinds directly, and change everything else with the functions here, which copy their
 * input. That input may be a compound literal that borrows its contents:
 *
 *     typed_set(&status->hold, &(Hold){ .state = state, .host_boot_id = boot_id });
 *
 * Never give such a literal to a function that modifies it. */
#pragma once

#include "api/types.h"

/* Replace a string field. NULL removes it. text_take also frees `text`. */
void text_set(const char *OWNED *field, const char *text);
void text_take(const char *OWNED *field, char *text);
/* Replaces a field of free-form JSON with a new reference to `value`. */
void json_field_set(json_t *OWNED *field, json_t *value);

/* These take pointers to any generated struct, list or map. A NULL source counts as empty. */
#define typed_set(to, ...) type_set(TYPE_OF(to), to, SAME_TYPE(to, __VA_ARGS__))
#define typed_clear(value) type_clear(TYPE_OF(value), value)
#define typed_equal(a, ...) type_equal(TYPE_OF(a), a, SAME_TYPE(a, __VA_ARGS__))
/* Checks whether the value would appear in JSON, which for a struct means that a field does. */
#define typed_is_set(value) type_is_set(TYPE_OF(value), value)
/* Returns a copy on the heap, for g_autoptr or typed_free. An empty one comes from g_new0. */
#define typed_dup(...) type_dup(TYPE_OF(__VA_ARGS__), __VA_ARGS__)
#define typed_free(value) type_free(TYPE_OF(value), value)
#define typed_to_json(...) type_to_json(TYPE_OF(__VA_ARGS__), __VA_ARGS__)
/* Replaces the value. It cannot fail: fields that are unknown or have another type go to `extra`,
 * from where typed_to_json writes them again. */
#define typed_from_json(value, json) type_from_json(TYPE_OF(value), value, json)

/* Clears a field, and removes it from the JSON even if it was read as 0, false, [] or {}. */
#define typed_drop(parent, field)                                                                  \
    type_drop(TYPE_OF(parent), parent, offsetof(__typeof__(*(parent)), field))

/* Set or remove an x-optional number or boolean, along with its has_ flag. */
#define optional_set(parent, field, value)                                                         \
    ((parent)->field = (value), (void)((parent)->has_##field = TRUE))
#define optional_clear(parent, field) ((parent)->field = 0, (void)((parent)->has_##field = FALSE))

/* Returns `pointer`, or an empty value of its type if it is NULL. */
#define OR_EMPTY(pointer)                                                                          \
    ((const __typeof__(*(pointer)) *)type_or_empty(pointer, sizeof *(pointer)))

/* Declares `item` as a pointer to each item of a list or map in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define list_foreach(item, list)                                                                   \
    for (__typeof__(&*(list)->items) item = (list)->items;                                         \
         (list)->len && item < (list)->items + (list)->len; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Appends a copy of the item that the second argument points to, and returns the copy. Adding or
 * removing an item invalidates all pointers to the list's items. */
#define list_append(list, ...)                                                                     \
    ((__typeof__(&*(list)->items))type_append(TYPE_OF(list), list,                                 \
                                              SAME_TYPE((list)->items, __VA_ARGS__)))
#define list_insert(list, index, ...)                                                              \
    type_insert(TYPE_OF(list), list, index, SAME_TYPE((list)->items, __VA_ARGS__))
#define list_remove(list, index) type_remove(TYPE_OF(list), list, index)

void texts_add(TextList *list, const char *text);
void texts_remove(TextList *list, const char *text);
gboolean texts_contain(const TextList *list, const char *text);
char *texts_join(const TextList *list, const char *separator);
/* Returns a NULL-terminated copy. */
GStrv texts_to_strv(const TextList *list);

/* A TextMap is sorted by key, also in a literal. A NULL `value` removes the key. Keys must be
 * valid UTF-8. */
const char *map_get(const TextMap *map, const char *key);
void map_set(TextMap *map, const char *key, const char *value);
/* Sets every entry of `from` in `map`. */
void map_update(TextMap *map, const TextMap *from);

/* Used by the macros above. */
#define SAME_TYPE(pointer, ...) ((const __typeof__(*(pointer)) *){ __VA_ARGS__ })
