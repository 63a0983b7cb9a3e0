#include "api/object.h"

#include "base/text.h"

gpointer object_check_type(AnyObject any, const TypeInfo *type)
{
    g_assert(!any.object || any.object->kind->type == type);
    return (gpointer)any.object;
}

const Object *as_object(AnyObject any)
{
    return any.object;
}

Object *object_new(KindId kind, const char *namespace, const char *name)
{
    return object_new_of_kind(&kinds[kind], namespace, name);
}

Object *object_new_of_kind(const Kind *kind, const char *namespace, const char *name)
{
    Object *object = g_malloc0(kind->type->size);
    object->kind = kind;
    object->references = 1;
    text_take(&object->api_version, kind_api_version(object->kind, NULL));
    text_set(&object->metadata.name, name);
    text_set(&object->metadata.namespace, object->kind->namespaced ? namespace : NULL);
    return object;
}

Object *object_ref(AnyObject any)
{
    Object *object = (Object *)any.object;
    if (object)
        g_atomic_int_inc(&object->references);
    return object;
}

void object_unref(gpointer data)
{
    Object *object = data;
    if (object && g_atomic_int_dec_and_test(&object->references))
        type_free(object->kind->type, object);
}

Object *object_copy(AnyObject any)
{
    if (!any.object)
        return NULL;
    /* A literal has no references, and its strings cannot be shared. */
    g_assert(g_atomic_int_get(&any.object->references));
    Object *copy = g_malloc(any.object->kind->type->size);
    type_share(any.object->kind->type, copy, any.object);
    copy->references = 1;
    return copy;
}

gboolean object_equal(AnyObject a, AnyObject b)
{
    return a.object == b.object || (object_kind(a) == object_kind(b) &&
                                    type_equal(a.object->kind->type, a.object, b.object));
}

Object *object_from_json(const json_t *json)
{
    const Kind *kind = kind_by_name(json_text_at(json, "kind"));
    if (!kind)
        return NULL;
    Object *object = g_malloc0(kind->type->size);
    type_from_json(kind->type, object, json);
    object->references = 1;
    return object;
}

json_t *object_to_json(AnyObject any)
{
    return any.object ? type_to_json(any.object->kind->type, any.object) : NULL;
}

GPtrArray *object_array_new(void)
{
    return g_ptr_array_new_with_free_func(object_unref);
}

GPtrArray *object_array_from_json(const json_t *items)
{
    GPtrArray *objects = object_array_new();
    for (size_t i = 0; i < json_array_size(items); i++) {
        Object *object = object_from_json(json_array_get(items, i));
        if (object)
            g_ptr_array_add(objects, object);
    }
    return objects;
}

static const ObjectMeta *metadata_of(AnyObject any)
{
    return &OR_EMPTY(any.object)->metadata;
}

const Kind *object_kind(AnyObject any)
{
    return OR_EMPTY(any.object)->kind;
}

const char *object_name(AnyObject any)
{
    return metadata_of(any)->name;
}

const char *object_namespace(AnyObject any)
{
    return metadata_of(any)->namespace;
}

const char *object_uid(AnyObject any)
{
    return metadata_of(any)->uid;
}

gint64 object_version(AnyObject any)
{
    return text_number_after(metadata_of(any)->resource_version, "");
}

const char *object_annotation(AnyObject any, const char *key)
{
    return map_get(&metadata_of(any)->annotations, key);
}

const char *object_label_value(AnyObject any, const char *key)
{
    return map_get(&metadata_of(any)->labels, key);
}

gboolean object_has_finalizer(AnyObject any, const char *finalizer)
{
    return texts_contain(&metadata_of(any)->finalizers, finalizer);
}

gboolean object_is_deleting(AnyObject any)
{
    return metadata_of(any)->deletion_timestamp != NULL;
}

gboolean object_is_paused(AnyObject any)
{
    return text_is_true(object_annotation(any, PAUSED_ANNOTATION));
}

gboolean object_is_owned_by(AnyObject any, AnyObject owner)
{
    list_foreach (reference, &metadata_of(any)->owner_references)
        if (text_equal(reference->uid, object_uid(owner)))
            return TRUE;
    return FALSE;
}

gboolean object_is_observed(AnyObject any)
{
    return OR_EMPTY(any.object)->status.observed_generation == metadata_of(any)->generation;
}

void object_annotate(MutableObject any, const char *key, const char *value)
{
    map_set(&any.object->metadata.annotations, key, value);
}

/* Replaces the entries that `keys` lists with those of `source`, and then lists these instead.
 * Returns whether the set of keys has changed. */
static gboolean replace_entries(TextMap *map, json_t *keys, const TextMap *source)
{
    g_autoptr(GHashTable) old_keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (json_is_string(json_array_get(keys, i)))
            g_hash_table_add(old_keys, (gpointer)json_string_value(json_array_get(keys, i)));
    g_auto(TextMap) kept = { 0 };
    list_foreach (entry, map)
        if (!g_hash_table_contains(old_keys, entry->key))
            list_append(&kept, entry);
    map_update(&kept, source);
    typed_set(map, &kept);

    gboolean changed = g_hash_table_size(old_keys) != source->len;
    list_foreach (entry, source)
        changed |= !g_hash_table_contains(old_keys, entry->key);
    json_array_clear(keys);
    list_foreach (entry, source)
        json_array_append_new(keys, json_string(entry->key));
    return changed;
}

void object_sync_metadata(MutableObject any, const TextMap *labels, const TextMap *annotations,
                          const char *keys_annotation)
{
    ObjectMeta *metadata = &any.object->metadata;
    const char *listed = object_annotation(any.object, keys_annotation);
    g_autoptr(json_t) keys = listed ? json_parse(listed, strlen(listed), NULL) : NULL;
    if (!json_is_object(keys)) {
        json_decref(keys);
        keys = json_object();
    }
    /* The same keys in another order are no reason for a write. */
    gboolean changed =
        replace_entries(&metadata->labels, json_ensure_array(keys, "labels"), labels);
    changed |= replace_entries(&metadata->annotations, json_ensure_array(keys, "annotations"),
                               annotations);
    g_autofree char *list = labels->len || annotations->len ? json_print(keys) : NULL;
    if (changed || !list)
        object_annotate(any, keys_annotation, list);
}

void object_set_owner(MutableObject any, AnyObject owner)
{
    OwnerReference reference = {
        .api_version = owner.object->api_version,
        .kind = owner.object->kind->name,
        .name = object_name(owner),
        .uid = object_uid(owner),
        .controller = TRUE,
    };
    /* An owner that is not stored yet has no UID to refer to. */
    typed_set(&any.object->metadata.owner_references,
              &(OwnerReferenceList){ &reference, reference.uid && reference.name });
}

void object_drop_owner(MutableObject any, const char *uid)
{
    /* `uid` may point into the reference that is about to be removed. */
    g_autofree char *dropped = g_strdup(uid);
    OwnerReferenceList *references = &any.object->metadata.owner_references;
    for (guint i = references->len; i-- > 0;)
        if (text_equal(references->items[i].uid, dropped))
            list_remove(references, i);
}

static const TypeInfo *status_type(const Object *object)
{
    return type_find_field(object->kind->type, "status")->type;
}

void object_set_status(MutableObject any, AnyObject from)
{
    type_set(status_type(any.object), &any.object->status,
             from.object ? &from.object->status : NULL);
}

void object_set_all_but_status(MutableObject any, AnyObject from)
{
    const TypeInfo *type = any.object->kind->type;
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
        if (field->offset != offsetof(Object, status))
            type_update(field->type, (char *)any.object + field->offset,
                        (const char *)from.object + field->offset);
    extra_set(&any.object->extra, extra_fields(&from.object->extra),
              extra_empty(&from.object->extra));
}

gboolean object_same_status(AnyObject a, AnyObject b)
{
    return type_equal(status_type(a.object), &a.object->status, &b.object->status);
}

gboolean object_same_spec(AnyObject a, AnyObject b)
{
    const TypeInfo *type = a.object->kind->type;
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
        if (field->offset > offsetof(Object, status) &&
            !type_equal(field->type, (const char *)a.object + field->offset,
                        (const char *)b.object + field->offset))
            return FALSE;
    return TRUE;
}

char *object_key(AnyObject any)
{
    return object_key_for(any.object->kind->id, object_namespace(any), object_name(any));
}

char *object_key_for(KindId kind, const char *namespace, const char *name)
{
    return g_strconcat(kinds[kind].name, "/", kinds[kind].namespaced && namespace ? namespace : "",
                       "/", name, NULL);
}

char *object_path(AnyObject any)
{
    return kind_path(any.object->kind, NULL, object_namespace(any), object_name(any));
}

static const char *display_name(const ObjectMeta *metadata)
{
    return metadata->name ? metadata->name : metadata->generate_name ? metadata->generate_name : "";
}

char *object_label(AnyObject any)
{
    return kind_label(any.object->kind, display_name(metadata_of(any)));
}

char *object_arguments_for(const Kind *kind, const char *namespace, const char *name)
{
    g_autofree char *label = kind_label(kind, name);
    if (!namespace || g_str_equal(namespace, DEFAULT_NAMESPACE))
        return g_steal_pointer(&label);
    return g_strconcat(label, " -n ", namespace, NULL);
}

char *object_arguments(AnyObject any)
{
    return object_arguments_for(any.object->kind, object_namespace(any),
                                display_name(metadata_of(any)));
}

Object *object_find_in(const GPtrArray *objects, KindId kind, const char *name)
{
    for (guint i = 0; objects && i < objects->len; i++) {
        Object *object = objects->pdata[i];
        if (object->kind->id == kind && text_equal(object_name(object), name))
            return object;
    }
    return NULL;
}
