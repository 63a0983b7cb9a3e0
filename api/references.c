#include "api/references.h"

#include "base/text.h"

typedef struct {
    const Object *object;
    gboolean in_status;
    GArray *references;
} Walk;

/* Returns a string or a kind in a struct, or NULL if the struct has no such field. */
static gconstpointer member(const TypeInfo *type, const char *value, const char *key)
{
    const FieldInfo *field = type_find_field(type, key);
    return field ? *(const gconstpointer *)(value + field->offset) : NULL;
}

/* The value is a name, or a struct with a name and perhaps a kind and a namespace. */
static void add_reference(Walk *walk, const TypeInfo *type, const char *value, const char *target)
{
    const char *name =
        type->class == TYPE_TEXT ? *(const char *const *)value : member(type, value, "name");
    const char *namespace = text_or_null(member(type, value, "namespace"));
    const Kind *kind =
        g_str_equal(target, "kind") ? member(type, value, "kind") : kind_by_name(target);
    if (!kind || text_is_empty(name) || strchr(name, '{'))
        return;
    namespace = namespace ? namespace : object_namespace(walk->object);
    Reference reference = { kind, kind->namespaced ? namespace : NULL, name, walk->in_status };
    g_array_append_val(walk->references, reference);
}

static void find_references(Walk *walk, const TypeInfo *type, const char *value, const char *target)
{
    const AnyList *list = (const AnyList *)value;
    if (type->item) {
        for (gsize i = 0; i < list->len; i++)
            find_references(walk, type->item, list->items + i * type->item->size, target);
    } else if (target) {
        add_reference(walk, type, value, target);
    } else {
        for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++) {
            walk->in_status |= value + field->offset == (const char *)&walk->object->status;
            if (field->has_references)
                find_references(walk, field->type, value + field->offset, field->reference);
        }
    }
}

GArray *object_references(AnyObject any)
{
    Walk walk = { any.object, .references = g_array_new(FALSE, FALSE, sizeof(Reference)) };
    find_references(&walk, any.object->kind->type, (const char *)any.object, NULL);
    return walk.references;
}
