/* Copies, compares and frees the values of generated types. */
#include "api/typed.h"

#include "base/shared_text.h"

enum {
    MAX_TYPE_BYTES = 8192,
};

void text_set(const char *OWNED *field, const char *text)
{
    const char *old = *field;
    if (g_strcmp0(old, text) == 0)
        return;
    *(const char **)field = shared_text_new(text);
    shared_text_unref(old);
}

void text_take(const char *OWNED *field, char *text)
{
    text_set(field, text);
    g_free(text);
}

void json_field_set(json_t *OWNED *field, json_t *value)
{
    type_set(&json_type_info, (gpointer)field, &value);
}

gconstpointer type_or_empty(gconstpointer value, gsize size)
{
    static gint64 zeros[MAX_TYPE_BYTES / sizeof(gint64)];
    g_assert(size <= sizeof zeros);
    return value ? value : zeros;
}

static gpointer item_at(const TypeInfo *type, const AnyList *list, guint index)
{
    return list->items + (gsize)index * type->item->size;
}

static gboolean has_flag(const FieldInfo *field, const char *parent)
{
    return field->has_offset && *(const gboolean *)(parent + field->has_offset);
}

static gboolean is_struct_set(const TypeInfo *type, const char *value)
{
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
        if (has_flag(field, value) || type_is_set(field->type, value + field->offset))
            return TRUE;
    return ((const Extra *)value)->data != NULL;
}

gboolean type_is_set(const TypeInfo *type, gconstpointer value)
{
    if (!value)
        return FALSE;
    if (type->class == TYPE_STRUCT)
        return is_struct_set(type, value);
    if (type->item)
        return ((const AnyList *)value)->len > 0;
    return type->size == sizeof(int) ? *(const int *)value != 0
           : type->class == TYPE_TEXT || type->class == TYPE_KIND || type->class == TYPE_JSON
               ? *(const gconstpointer *)value != NULL
               : *(const gint64 *)value != 0;
}

/* Makes a bitwise copy own its contents. */
static void take_ownership(const TypeInfo *type, char *value, const char *(*own)(const char *))
{
    if (type->class == TYPE_TEXT) {
        *(const char **)value = own(*(const char **)value);
    } else if (type->class == TYPE_JSON) {
        json_incref(*(json_t **)value);
    } else if (type->class == TYPE_STRUCT) {
        extra_ref((Extra *)value);
        for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++) {
            take_ownership(field->type, value + field->offset, own);
            if (field->has_offset && type_is_set(field->type, value + field->offset))
                *(gboolean *)(value + field->has_offset) = TRUE;
        }
    } else if (type->item) {
        AnyList *list = (AnyList *)value;
        list->items = g_memdup2(list->items, (gsize)list->len * type->item->size);
        for (guint i = 0; i < list->len; i++)
            take_ownership(type->item, item_at(type, list, i), own);
    }
}

static void release(const TypeInfo *type, char *value)
{
    if (type->class == TYPE_TEXT) {
        shared_text_unref(*(const char **)value);
    } else if (type->class == TYPE_JSON) {
        json_decref(*(json_t **)value);
    } else if (type->class == TYPE_STRUCT) {
        extra_set((Extra *)value, NULL, 0);
        for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
            release(field->type, value + field->offset);
    } else if (type->item) {
        AnyList *list = (AnyList *)value;
        for (guint i = 0; i < list->len; i++)
            release(type->item, item_at(type, list, i));
        g_free(list->items);
    }
}

void type_clear(const TypeInfo *type, gpointer value)
{
    release(type, value);
    memset(value, 0, type->size);
}

gpointer type_dup(const TypeInfo *type, gconstpointer value)
{
    gpointer copy = g_memdup2(type_or_empty(value, type->size), type->size);
    take_ownership(type, copy, shared_text_new);
    return copy;
}

void type_free(const TypeInfo *type, gpointer value)
{
    if (value)
        release(type, value);
    g_free(value);
}

/* The copy is made first, because `from` may borrow from `to`. */
void type_set(const TypeInfo *type, gpointer to, gconstpointer from)
{
    g_autofree gpointer copy = type_dup(type, from);
    release(type, to);
    memcpy(to, copy, type->size);
}

static void update_struct(const TypeInfo *type, char *to, const char *from)
{
    extra_set((Extra *)to, extra_fields((const Extra *)from), extra_empty((const Extra *)from));
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++) {
        type_update(field->type, to + field->offset, from + field->offset);
        if (field->has_offset)
            *(gboolean *)(to + field->has_offset) = has_flag(field, from);
    }
}

void type_update(const TypeInfo *type, gpointer to, gconstpointer from)
{
    const AnyList *list = from;
    if (type->class == TYPE_STRUCT)
        update_struct(type, to, from);
    else if (type->item && ((AnyList *)to)->len == list->len)
        for (guint i = 0; i < list->len; i++)
            type_update(type->item, item_at(type, to, i), item_at(type, list, i));
    else if (!type_equal(type, to, from))
        type_set(type, to, from);
}

void type_share(const TypeInfo *type, gpointer to, gconstpointer from)
{
    memcpy(to, from, type->size);
    take_ownership(type, to, shared_text_ref);
}

void type_drop_unknown(const TypeInfo *type, gpointer value)
{
    if (type->item) {
        for (guint i = 0; i < ((AnyList *)value)->len; i++)
            type_drop_unknown(type->item, item_at(type, value, i));
    } else if (type->class == TYPE_STRUCT) {
        extra_set(value, NULL, extra_empty(value));
        for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
            type_drop_unknown(field->type, (char *)value + field->offset);
    }
}

static gboolean structs_equal(const TypeInfo *type, const char *a, const char *b)
{
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
        if (!type_equal(field->type, a + field->offset, b + field->offset) ||
            (has_flag(field, a) != has_flag(field, b) &&
             !type_is_set(field->type, a + field->offset)))
            return FALSE;
    return json_same(extra_fields((const Extra *)a), extra_fields((const Extra *)b));
}

static gboolean lists_equal(const TypeInfo *type, const AnyList *a, const AnyList *b)
{
    for (guint i = 0; a->len == b->len && i < a->len; i++)
        if (!type_equal(type->item, item_at(type, a, i), item_at(type, b, i)))
            return FALSE;
    return a->len == b->len;
}

gboolean type_equal(const TypeInfo *type, gconstpointer a, gconstpointer b)
{
    a = type_or_empty(a, type->size);
    b = type_or_empty(b, type->size);
    if (type->class == TYPE_TEXT) {
        const char *first = *(const char *const *)a, *second = *(const char *const *)b;
        return first == second || g_strcmp0(first, second) == 0;
    }
    if (type->class == TYPE_JSON)
        return json_same(*(json_t *const *)a, *(json_t *const *)b);
    if (type->class == TYPE_STRUCT)
        return structs_equal(type, a, b);
    return type->item ? lists_equal(type, a, b) : memcmp(a, b, type->size) == 0;
}

gpointer type_insert(const TypeInfo *type, gpointer any, guint index, gconstpointer item)
{
    AnyList *list = any;
    gsize size = type->item->size;
    g_autofree gpointer copy = type_dup(type->item, item);
    list->items = g_realloc_n(list->items, list->len + 1, size);
    memmove(item_at(type, list, index + 1), item_at(type, list, index), (list->len - index) * size);
    list->len++;
    return memcpy(item_at(type, list, index), copy, size);
}

gpointer type_append(const TypeInfo *type, gpointer list, gconstpointer item)
{
    return type_insert(type, list, ((AnyList *)list)->len, item);
}

void type_remove(const TypeInfo *type, gpointer list, guint index)
{
    AnyList *any = list;
    g_assert(index < any->len);
    release(type->item, item_at(type, any, index));
    any->len--;
    memmove(item_at(type, any, index), item_at(type, any, index + 1),
            (gsize)(any->len - index) * type->item->size);
}

const FieldInfo *type_find_field(const TypeInfo *type, const char *key)
{
    for (guint i = 0; type->fields && i < type->count; i++)
        if (g_str_equal(type->fields[i].key, key))
            return &type->fields[i];
    return NULL;
}

const char *type_enum_name(const TypeInfo *type, int value)
{
    return (guint)value < type->count ? type->names[value] : NULL;
}

int type_enum_parse(const TypeInfo *type, const char *name)
{
    for (guint i = 1; name && i < type->count; i++)
        if (g_str_equal(type->names[i], name))
            return (int)i;
    return 0;
}

void texts_add(TextList *list, const char *text)
{
    if (text)
        list_append(list, &text);
}

void texts_remove(TextList *list, const char *text)
{
    /* `text` may be one of the items. */
    g_autofree char *removed = g_strdup(text);
    for (guint i = list->len; i-- > 0;)
        if (g_strcmp0(list->items[i], removed) == 0)
            list_remove(list, i);
}

gboolean texts_contain(const TextList *list, const char *text)
{
    list_foreach (item, list)
        if (g_strcmp0(*item, text) == 0)
            return TRUE;
    return FALSE;
}

GStrv texts_to_strv(const TextList *list)
{
    GStrv texts = g_new0(char *, list->len + 1);
    for (guint i = 0; i < list->len; i++)
        texts[i] = g_strdup(list->items[i]);
    return texts;
}

char *texts_join(const TextList *list, const char *separator)
{
    g_auto(GStrv) texts = texts_to_strv(list);
    return g_strjoinv(separator, texts);
}

/* Returns the index of the first entry whose key is not before `key`. */
static guint map_position(const TextMap *map, const char *key)
{
    guint low = 0, high = map->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (strcmp(map->items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *map_get(const TextMap *map, const char *key)
{
    guint at = key ? map_position(map, key) : map->len;
    return at < map->len && g_str_equal(map->items[at].key, key) ? map->items[at].value : NULL;
}

void map_set(TextMap *map, const char *key, const char *value)
{
    guint at = map_position(map, key);
    gboolean exists = at < map->len && g_str_equal(map->items[at].key, key);
    if (exists && value)
        text_set(&map->items[at].value, value);
    else if (exists)
        list_remove(map, at);
    else if (value)
        list_insert(map, at, &(MapEntry){ .key = key, .value = value });
}

/* Merges the two sorted maps, since inserting each entry would take quadratic time. */
void map_update(TextMap *map, const TextMap *from)
{
    g_autofree MapEntry *merged = g_new(MapEntry, map->len + from->len);
    guint count = 0, old = 0;
    list_foreach (entry, from) {
        int order = 0;
        while (old < map->len && (order = strcmp(map->items[old].key, entry->key)) < 0)
            memcpy(&merged[count++], &map->items[old++], sizeof *merged);
        old += old < map->len && order == 0;
        memcpy(&merged[count++], entry, sizeof *merged);
    }
    while (old < map->len)
        memcpy(&merged[count++], &map->items[old++], sizeof *merged);
    typed_set(map, &(TextMap){ merged, count });
}
