/* JSON Patch, as in RFC 6902. */
#include "api/patch.h"
#include "base/error.h"
#include "base/text.h"

enum {
    MAX_OPERATIONS = 1000,
};

/* A place that a JSON pointer names. It need not hold a value. */
typedef struct {
    json_t *parent;
    char *key;
} Place;

typedef struct {
    size_t bytes, values;
} Moved;

static void place_clear(Place *place)
{
    g_free(place->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

static size_t place_index(const Place *place)
{
    if (g_str_equal(place->key, "-"))
        return json_array_size(place->parent);
    return text_matches(place->key, "^(0|[1-9][0-9]{0,8})$") ? strtoul(place->key, NULL, 10)
                                                             : G_MAXSIZE;
}

static json_t *place_get(const Place *place)
{
    if (json_is_array(place->parent))
        return json_array_get(place->parent, place_index(place));
    return json_object_get(place->parent, place->key);
}

/* `holder` keeps the document under the empty key, so that the whole document has a place too. */
static Place place_find(json_t *holder, const char *pointer)
{
    Place place = { pointer && (!*pointer || *pointer == '/') ? holder : NULL, g_strdup("") };
    while (place.parent && *pointer) {
        size_t length = strcspn(++pointer, "/");
        GString *key = g_string_new_len(pointer, (gssize)length);
        g_string_replace(key, "~1", "/", 0);
        g_string_replace(key, "~0", "~", 0);
        place.parent = place_get(&place);
        g_free(place.key);
        place.key = g_string_free(key, FALSE);
        pointer += length;
    }
    return place;
}

static gboolean place_remove(const Place *place)
{
    if (json_is_array(place->parent))
        return json_array_remove(place->parent, place_index(place)) == 0;
    return json_object_del(place->parent, place->key) == 0;
}

static gboolean place_add(const Place *place, json_t *value)
{
    if (json_is_array(place->parent))
        return json_array_insert(place->parent, place_index(place), value) == 0;
    return json_object_set(place->parent, place->key, value) == 0;
}

static unsigned pointer_depth(const char *pointer)
{
    unsigned depth = 0;
    for (; *pointer; pointer++)
        depth += *pointer == '/';
    return MIN(depth, JSON_MAX_DEPTH);
}

/* Copies of copies would otherwise grow without bound. */
static gboolean moves_too_much(Moved *moved, const json_t *value)
{
    g_autofree char *text = json_print(value);
    size_t length = strlen(text);
    moved->bytes += length;
    moved->values += json_text_count_values(text, length);
    return moved->bytes > JSON_MAX_BYTES || moved->values > JSON_MAX_VALUES;
}

/* Returns why the operation failed, or NULL. */
static const char *operate(json_t *holder, const json_t *operation, Moved *moved)
{
    enum {
        ADD,
        REPLACE,
        TEST,
        REMOVE,
        MOVE,
        COPY
    };
    int op = text_index(
        (const char *const[]){ "add", "replace", "test", "remove", "move", "copy", NULL },
        json_text_at(operation, "op"));
    const char *path = json_text_at(operation, "path");
    if (op < 0 || !path)
        return "it needs a path, and an op of add, remove, replace, move, copy or test";

    g_auto(Place) source = place_find(holder, json_text_at(operation, "from"));
    g_autoptr(json_t) value =
        json_deep_copy(op >= MOVE ? place_get(&source) : json_at(operation, "value"));
    if (!value && op != REMOVE)
        return op >= MOVE ? "there is nothing at its from" : "it needs a value";
    if (op >= MOVE && moves_too_much(moved, value))
        return "the patch moves or copies more than 3 MiB or 100,000 values";
    if (json_is_deeper_than(value, JSON_MAX_DEPTH - pointer_depth(path)))
        return "it nests the object deeper than 64 levels";
    if (op == MOVE)
        place_remove(&source);

    g_auto(Place) target = place_find(holder, path);
    if (op == TEST)
        return json_equal(place_get(&target), value) ? NULL : "the test does not hold";
    if ((op == REMOVE || op == REPLACE) && !place_remove(&target))
        return "there is nothing at its path";
    return op == REMOVE || place_add(&target, value) ? NULL : "its path leads nowhere";
}

json_t *patch_apply_operations(const json_t *target, const json_t *operations, GError **error)
{
    if (!json_is_array(operations) || json_array_size(operations) > MAX_OPERATIONS) {
        fail(error, ERROR_BAD_REQUEST, "a JSON patch must be a list of at most %d operations",
             MAX_OPERATIONS);
        return NULL;
    }
    g_autoptr(json_t) holder = json_pack("{s:o}", "", json_deep_copy(target));
    Moved moved = { 0 };
    for (size_t i = 0; i < json_array_size(operations); i++) {
        const char *cause = operate(holder, json_array_get(operations, i), &moved);
        if (cause) {
            fail(error, ERROR_INVALID, "operation %zu of the patch failed: %s", i, cause);
            return NULL;
        }
    }
    json_t *result = json_object_get(holder, "");
    return result ? json_incref(result) : json_null();
}
