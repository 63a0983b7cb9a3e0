/* The tables that describe each generated type, and the generic operations that they drive. Most
 * code uses these through the macros of api/typed.h. */
#pragma once

#include "api/extra.h"
#include "api/kinds.h"

typedef enum {
    TYPE_TEXT,
    TYPE_INTEGER,
    TYPE_NUMBER,
    TYPE_BOOLEAN,
    TYPE_TIME, /* Seconds since the epoch in C, and RFC 3339 in JSON. */
    TYPE_ENUM,
    TYPE_KIND,
    TYPE_JSON,
    TYPE_STRUCT,
    TYPE_LIST,
    TYPE_MAP,
} TypeClass;

typedef struct {
    const char *key;
    const TypeInfo *type;
    guint16 offset;
    guint16 has_offset; /* Of the has_ flag of an x-optional field, and otherwise 0. */
    guint8 keeps_empty;
    guint8 has_references; /* It is a reference, or has one inside. */
    const char *reference; /* The value of x-reference. */
} FieldInfo;

struct TypeInfo {
    TypeClass class;
    guint size;
    guint count; /* Of `fields` or `names`. */
    const FieldInfo *fields;
    const char *const *names; /* Of an enum's values. The first is NULL. */
    const TypeInfo *item;     /* Of a list or map. */
};

/* The layout of every list and map. */
typedef struct {
    char *items;
    guint len;
} AnyList;

void type_set(const TypeInfo *type, gpointer to, gconstpointer from);
/* Copies to an empty value, sharing the strings. `from` must own them, unlike a literal. */
void type_share(const TypeInfo *type, gpointer to, gconstpointer from);
/* Like type_set, but keeps the strings that do not change. `from` must not borrow from `to`. */
void type_update(const TypeInfo *type, gpointer to, gconstpointer from);
void type_clear(const TypeInfo *type, gpointer value);
void type_drop(const TypeInfo *type, gpointer parent, gsize offset);
/* Removes the unknown and mistyped fields at every depth. */
void type_drop_unknown(const TypeInfo *type, gpointer value);
gboolean type_equal(const TypeInfo *type, gconstpointer a, gconstpointer b);
gboolean type_is_set(const TypeInfo *type, gconstpointer value);
gpointer type_dup(const TypeInfo *type, gconstpointer value);
void type_free(const TypeInfo *type, gpointer value);
gconstpointer type_or_empty(gconstpointer value, gsize size);
gpointer type_append(const TypeInfo *type, gpointer list, gconstpointer item);
gpointer type_insert(const TypeInfo *type, gpointer any, guint index, gconstpointer item);
void type_remove(const TypeInfo *type, gpointer list, guint index);

/* Returns a field of a struct by its key in JSON, or NULL. */
const FieldInfo *type_find_field(const TypeInfo *type, const char *key);

/* Convert between an enum's values and their names. 0 and NULL stand for absent or unknown. */
const char *type_enum_name(const TypeInfo *type, int value);
int type_enum_parse(const TypeInfo *type, const char *name);

json_t *type_to_json(const TypeInfo *type, gconstpointer value);
void type_from_json(const TypeInfo *type, gpointer value, const json_t *json);
