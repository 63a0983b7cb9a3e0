/* JSON Patch, as in RFC 6902. */
#include "api/patch.h"
#include "base/error.h"
#include "base/text.h"

enum {
    MAX_OPERATIONS = 1000,
};

/* The location that a JSON pointer refers to. There may be no value at it. */
typedef struct {
    json_t *parent;
    char *key;
} Location;

typedef struct {
    size_t bytes, values;
} CopyTotals;

static void location_clear(Location *location)
{
    g_free(location->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Location, location_clear)

static size_t location_index(const Location *location)
{
    if (g_str_equal(location->key, "-"))
        return json_array_size(location->parent);
    return text_matches(location->key, "^(0|[1-9][0-9]{0,8})$") ? strtoul(location->key, NULL, 10)
                                                                : G_MAXSIZE;
}

static json_t *location_get(const Location *location)
{
    if (json_is_array(location->parent))
        return json_array_get(location->parent, location_index(location));
    return json_object_get(location->parent, location->key);
}

/* `wrapper` has the document under the empty key, so that the root has a Location too. */
static Location location_find(json_t *wrapper, const char *pointer)
{
    Location location = { pointer && (!*pointer || *pointer == '/') ? wrapper : NULL,
                          g_strdup("") };
    while (location.parent && *pointer) {
        size_t length = strcspn(++pointer, "/");
        GString *key = g_string_new_len(pointer, (gssize)length);
        g_string_replace(key, "~1", "/", 0);
        g_string_replace(key, "~0", "~", 0);
        location.parent = location_get(&location);
        g_free(location.key);
        location.key = g_string_free(key, FALSE);
        pointer += length;
    }
    return location;
}

static gboolean location_remove(const Location *location)
{
    if (json_is_array(location->parent))
        return json_array_remove(location->parent, location_index(location)) == 0;
    return json_object_del(location->parent, location->key) == 0;
}

static gboolean location_add(const Location *location, json_t *value)
{
    if (json_is_array(location->parent))
        return json_array_insert(location->parent, location_index(location), value) == 0;
    return json_object_set(location->parent, location->key, value) == 0;
}

static unsigned pointer_depth(const char *pointer)
{
    unsigned depth = 0;
    for (; *pointer; pointer++)
        depth += *pointer == '/';
    return MIN(depth, JSON_MAX_DEPTH);
}

/* Adds `value` to the totals. Without a limit, copies of copies would grow exponentially. */
static gboolean exceeds_copy_limit(CopyTotals *totals, const json_t *value)
{
    g_autofree char *text = json_print(value);
    size_t length = strlen(text);
    totals->bytes += length;
    totals->values += json_text_count_values(text, length);
    return totals->bytes > JSON_MAX_BYTES || totals->values > JSON_MAX_VALUES;
}

/* Returns why the operation failed, or NULL. */
static const char *apply_operation(json_t *wrapper, const json_t *operation, CopyTotals *totals)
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

    g_auto(Location) source = location_find(wrapper, json_text_at(operation, "from"));
    g_autoptr(json_t) value =
        json_deep_copy(op >= MOVE ? location_get(&source) : json_at(operation, "value"));
    if (!value && op != REMOVE)
        return op >= MOVE ? "there is nothing at its \"from\" path" : "it needs a value";
    if (op >= MOVE && exceeds_copy_limit(totals, value))
        return "the patch moves or copies more than 3 MiB or 100,000 values";
    if (json_is_deeper_than(value, JSON_MAX_DEPTH - pointer_depth(path)))
        return "it nests the object deeper than 64 levels";
    if (op == MOVE)
        location_remove(&source);

    g_auto(Location) target = location_find(wrapper, path);
    if (op == TEST)
        return json_equal(location_get(&target), value)
                   ? NULL
                   : "the value at its path differs from the tested value";
    if ((op == REMOVE || op == REPLACE) && !location_remove(&target))
        return "there is nothing at its path";
    return op == REMOVE || location_add(&target, value) ? NULL : "its path does not exist";
}

json_t *patch_apply_operations(const json_t *target, const json_t *operations, GError **error)
{
    if (!json_is_array(operations) || json_array_size(operations) > MAX_OPERATIONS) {
        fail(error, ERROR_BAD_REQUEST, "a JSON patch must be a list of at most %d operations",
             MAX_OPERATIONS);
        return NULL;
    }
    g_autoptr(json_t) wrapper = json_pack("{s:o}", "", json_deep_copy(target));
    CopyTotals totals = { 0 };
    for (size_t i = 0; i < json_array_size(operations); i++) {
        const char *cause = apply_operation(wrapper, json_array_get(operations, i), &totals);
        if (cause) {
            fail(error, ERROR_INVALID, "operation %zu of the patch failed: %s", i, cause);
            return NULL;
        }
    }
    json_t *result = json_object_get(wrapper, "");
    return result ? json_incref(result) : json_null();
}
