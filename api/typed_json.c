/* Converts the values of generated types to and from JSON. */
#include "api/typed.h"
#include "base/clock.h"

/* In extra_empty, for a struct that was written out without a value in any field. The generator
 * leaves this bit free. */
#define WAS_EMPTY_OBJECT (G_GUINT64_CONSTANT(1) << 63)

static guint64 bit_of(const TypeInfo *type, const FieldInfo *field)
{
    return G_GUINT64_CONSTANT(1) << (field - type->fields);
}

void type_drop(const TypeInfo *type, gpointer parent, gsize offset)
{
    const FieldInfo *field = type->fields;
    while (field->offset != offset)
        field++;
    type_clear(field->type, (char *)parent + offset);
    extra_set(parent, extra_fields(parent), extra_empty(parent) & ~bit_of(type, field));
    if (field->has_offset)
        *(gboolean *)((char *)parent + field->has_offset) = FALSE;
}

static json_t *text_to_json(const char *text)
{
    json_t *json = json_string(text);
    g_autofree char *valid = text && !json ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json;
}

static gboolean is_written(const TypeInfo *type, const FieldInfo *field, const char *parent)
{
    const Extra *extra = (const Extra *)parent;
    if (type_is_set(field->type, parent + field->offset))
        return TRUE;
    if (field->has_offset)
        return *(const gboolean *)(parent + field->has_offset);
    return extra_empty(extra) & bit_of(type, field) ||
           (field->keeps_empty && !json_object_get(extra_fields(extra), field->key));
}

static json_t *struct_to_json(const TypeInfo *type, const char *value)
{
    json_t *object = json_object();
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
        if (is_written(type, field, value))
            json_object_set_new_nocheck(object, field->key,
                                        type_to_json(field->type, value + field->offset));
    json_t *extra = extra_fields((const Extra *)value);
    if (extra)
        json_object_update_missing_new(object, json_deep_copy(extra));
    return object;
}

static json_t *list_to_json(const TypeInfo *type, const AnyList *list)
{
    json_t *array = json_array();
    for (gsize i = 0; i < list->len; i++)
        json_array_append_new(array, type_to_json(type->item, list->items + i * type->item->size));
    return array;
}

static json_t *map_to_json(const TextMap *map)
{
    json_t *object = json_object();
    list_foreach (entry, map)
        json_object_set_new(object, entry->key, text_to_json(entry->value));
    return object;
}

static json_t *time_to_json(gint64 time_s)
{
    g_autofree char *text = time_s ? clock_format(time_s) : NULL;
    return json_string(text);
}

json_t *type_to_json(const TypeInfo *type, gconstpointer value)
{
    if (!value)
        return NULL;
    switch (type->class) {
    case TYPE_TEXT:
        return text_to_json(*(const char *const *)value);
    case TYPE_INTEGER:
        return json_integer(*(const gint64 *)value);
    case TYPE_NUMBER:
        return json_real(*(const double *)value);
    case TYPE_BOOLEAN:
        return json_boolean(*(const gboolean *)value);
    case TYPE_TIME:
        return time_to_json(*(const gint64 *)value);
    case TYPE_ENUM:
        return json_string(type_enum_name(type, *(const int *)value));
    case TYPE_KIND:
        return json_string(OR_EMPTY(*(const Kind *const *)value)->name);
    case TYPE_JSON:
        return json_deep_copy(*(json_t *const *)value);
    case TYPE_STRUCT:
        return struct_to_json(type, value);
    case TYPE_LIST:
        return list_to_json(type, value);
    case TYPE_MAP:
        return map_to_json(value);
    }
    g_assert_not_reached();
}

static gboolean read_value(const TypeInfo *type, gpointer value, json_t *json);

static gboolean read_struct(const TypeInfo *type, char *value, json_t *object)
{
    g_autoptr(json_t) unknown = NULL;
    guint64 empty = 0;
    const char *key;
    json_t *json;
    json_object_foreach (object, key, json) {
        const FieldInfo *field = type_find_field(type, key);
        if (!field || !read_value(field->type, value + field->offset, json)) {
            unknown = unknown ? unknown : json_object();
            json_object_set_new_nocheck(unknown, key, json_deep_copy(json));
        } else if (field->has_offset) {
            *(gboolean *)(value + field->has_offset) = TRUE;
        } else if (!field->keeps_empty && !type_is_set(field->type, value + field->offset)) {
            empty |= bit_of(type, field);
        }
    }
    if (json_is_object(object) && !unknown && !type_is_set(type, value))
        empty |= WAS_EMPTY_OBJECT;
    extra_set((Extra *)value, unknown, empty);
    return json_is_object(object);
}

static gboolean read_list(const TypeInfo *type, AnyList *list, json_t *array)
{
    list->len = (guint)json_array_size(array);
    list->items = g_malloc0_n(list->len, type->item->size);
    gboolean fits = json_is_array(array);
    for (gsize i = 0; fits && i < list->len; i++)
        fits = read_value(type->item, list->items + i * type->item->size, json_array_get(array, i));
    if (!fits)
        type_clear(type, list);
    return fits;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const MapEntry *)a)->key, ((const MapEntry *)b)->key);
}

static gboolean read_map(AnyList *map, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        if (!json_is_string(value))
            return FALSE;
    MapEntry *entries = g_new0(MapEntry, json_object_size(object));
    json_object_foreach (object, key, value) {
        text_set(&entries[map->len].key, key);
        text_set(&entries[map->len++].value, json_string_value(value));
    }
    if (map->len)
        qsort(entries, map->len, sizeof *entries, compare_entries);
    map->items = (char *)entries;
    return json_is_object(object);
}

/* Fills an empty value. Returns FALSE, and leaves it empty, if the JSON does not fit its type. */
static gboolean read_value(const TypeInfo *type, gpointer value, json_t *json)
{
    const char *text = json_string_value(json);
    switch (type->class) {
    case TYPE_TEXT:
        text_set(value, text);
        return text != NULL;
    case TYPE_INTEGER:
        *(gint64 *)value = json_integer_value(json);
        return json_is_integer(json);
    case TYPE_NUMBER:
        *(double *)value = json_number_value(json);
        return json_is_number(json);
    case TYPE_BOOLEAN:
        *(gboolean *)value = json_is_true(json);
        return json_is_boolean(json);
    case TYPE_TIME:
        return (*(gint64 *)value = clock_parse(text)) != 0;
    case TYPE_ENUM:
        return (*(int *)value = type_enum_parse(type, text)) != 0;
    case TYPE_KIND:
        return (*(const Kind **)value = kind_by_name(text)) != NULL;
    case TYPE_JSON:
        return (*(json_t **)value = json_deep_copy(json)) != NULL;
    case TYPE_STRUCT:
        return read_struct(type, value, json);
    case TYPE_LIST:
        return read_list(type, value, json);
    case TYPE_MAP:
        return read_map(value, json);
    }
    g_assert_not_reached();
}

void type_from_json(const TypeInfo *type, gpointer value, const json_t *json)
{
    g_autofree gpointer read = g_malloc0(type->size);
    read_value(type, read, (json_t *)json);
    type_clear(type, value);
    memcpy(value, read, type->size);
}
