#include "agent/runtime/admission.h"

#include "agent/runtime/controllers.h"
#include "api/propagation.h"
#include "api/schema.h"
#include "api/unstructured.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "model/annotations.h"
#include "model/redaction.h"
#include "model/scale.h"
#include "model/sizing.h"
#include "model/validate.h"

static void generate_name(const Runtime *runtime, json_t *object)
{
    static const char letters[] = "bcdfghjklmnpqrstvwxz2456789";
    const char *prefix = json_text_at(object, "metadata.generateName");
    if (text_is_empty(prefix) || !text_is_empty(unstructured_name(object)))
        return;
    do {
        char suffix[6] = "";
        for (size_t i = 0; i < sizeof suffix - 1; i++)
            suffix[i] = letters[g_random_int_range(0, sizeof letters - 1)];
        g_autofree char *name = g_strdup_printf("%.58s%s", prefix, suffix);
        json_put_text(object, "metadata.name", name);
    } while (store_find(runtime->store, unstructured_kind(object)->id,
                        unstructured_namespace(object), unstructured_name(object)));
}

/* Returns the valid object in its stored form, but without the fields that the agent sets. `old`
 * is the JSON of `before`. */
static Object *check(const Runtime *runtime, const Object *before, json_t *old, json_t *json,
                     Problems *problems, GError **error)
{
    const Kind *kind = unstructured_kind(json);
    if (json_is_deeper_than(json, JSON_MAX_DEPTH)) {
        fail(error, ERROR_BAD_REQUEST, "the object is nested deeper than %d levels",
             JSON_MAX_DEPTH);
        return NULL;
    }
    g_autofree char *text = json_print(json);
    size_t length = strlen(text);
    if (length > JSON_MAX_BYTES || json_text_count_values(text, length) > JSON_MAX_VALUES) {
        fail(error, ERROR_TOO_LARGE,
             "the object is larger than 3 MiB, or has more than 100,000 values");
        return NULL;
    }

    g_autoptr(Object) object = validate_object(json, problems);
    /* A class that uses unavailable features is valid; its instances are refused instead. */
    if (kind->id == KIND_INSTANCE_CLASS)
        problems_tolerate_unsupported(problems);
    if (!object_name(object) && !problems_have_severity(problems, SEVERITY_ERROR))
        problems_add(problems, SEVERITY_ERROR, "metadata.name", "is required");
    if (!problems_have_severity(problems, SEVERITY_ERROR)) {
        if (before)
            schema_check_immutable(kind_schema(kind, NULL), old, json, problems);
        if (reconciler_of(runtime, object)->admit)
            reconciler_of(runtime, object)
                ->admit(&(AdmissionContext){ runtime, runtime->controllers->host }, before, object,
                        problems);
    }
    if (!problems_have_severity(problems, SEVERITY_UNSUPPORTED))
        return g_steal_pointer(&object);
    g_autofree char *name = text_quote(object_name(object) ? object_name(object) : "");
    g_autofree char *causes = problems_join(problems, SEVERITY_UNSUPPORTED);
    fail(error, ERROR_INVALID, "%s %s is invalid: %s", kind->name, name, causes);
    return NULL;
}

/* Copies the fields that only the agent writes from `before`, which may be NULL. */
static void restore_agent_fields(const Object *before, Object *object)
{
    const ObjectMeta *from = &OR_EMPTY(before)->metadata;
    ObjectMeta *to = &object->metadata;
    text_set(&to->uid, from->uid);
    text_set(&to->resource_version, from->resource_version);
    to->generation = from->generation;
    text_set(&to->creation_timestamp, from->creation_timestamp);
    text_set(&to->deletion_timestamp, from->deletion_timestamp);
    text_set(&to->self_link, NULL);
    typed_drop(to, deletion_grace_period_seconds);
    typed_drop(to, managed_fields);
    object_set_status(object, before);
}

static Object *create(const Runtime *runtime, json_t *json, Problems *problems, GError **error)
{
    generate_name(runtime, json);
    g_autoptr(Object) object = check(runtime, NULL, NULL, json, problems, error);
    if (!object)
        return NULL;
    g_autofree char *key = object_key(object);
    g_autofree char *label = object_label(object);
    const Object *existing = store_get(runtime->store, key);
    if (existing) {
        fail(error, ERROR_ALREADY_EXISTS, "%s already exists%s", label,
             object_is_deleting(existing) ? ", and is being deleted; wait until it is gone" : "");
        return NULL;
    }

    restore_agent_fields(NULL, object);
    text_take(&object->metadata.uid, g_uuid_string_random());
    text_take(&object->metadata.creation_timestamp, clock_format(clock_now_s()));
    object->metadata.generation = 1;
    if (reconciler_of(runtime, object)->reconcile)
        status_report(object, REASON_ACCEPTED, NULL, "not ready yet");
    return g_steal_pointer(&object);
}

static gboolean is_stale(const char *stored, const char *given)
{
    return !text_is_empty(given) && !text_equal(stored, given);
}

static gboolean adds_finalizer(const Object *before, const json_t *finalizers)
{
    for (size_t i = 0; i < json_array_size(finalizers); i++)
        if (!object_has_finalizer(before, json_string_value(json_array_get(finalizers, i))))
            return TRUE;
    return FALSE;
}

static Object *update(const Runtime *runtime, const Object *before, json_t *old, json_t *json,
                      Problems *problems, GError **error)
{
    g_autofree char *label = object_label(before);
    if (is_stale(before->metadata.resource_version,
                 json_text_at(json, "metadata.resourceVersion")) ||
        is_stale(before->metadata.uid, unstructured_uid(json))) {
        fail(error, ERROR_CONFLICT,
             "%s has changed since it was read; get it again, and repeat the change", label);
        return NULL;
    }
    /* The clean-up may be half done, so a new finalizer could not delay it. */
    if (object_is_deleting(before) && adds_finalizer(before, json_at(json, "metadata.finalizers")))
        problems_add(problems, SEVERITY_ERROR, "metadata.finalizers",
                     "none can be added to an object that is being deleted");
    if (before->kind->id == KIND_INSTANCE_GROUP)
        scale_keep_replicas(as_instance_group(before), json);
    Object *object = check(runtime, before, old, json, problems, error);
    if (!object)
        return NULL;

    restore_agent_fields(before, object);
    /* The sizing annotations count as part of a VM's spec. */
    if (!object_same_spec(before, object) ||
        sizing_annotations_differ(&before->metadata.annotations, &object->metadata.annotations))
        object->metadata.generation++;
    return object;
}

/* Unlike object_same_spec, sees an empty field come or go, which is an edit if a client makes it.
 */
static gboolean is_same_but_metadata(json_t *old, const Object *object)
{
    g_autoptr(json_t) content = object_to_json(object);
    json_put(content, "metadata", json_incref(json_at(old, "metadata")));
    return json_same(content, old);
}

Object *admit_request(const Runtime *runtime, const Object *before, json_t *request,
                      Problems *problems, GError **error)
{
    g_autoptr(json_t) old = object_to_json(before);
    annotations_check(old, request, problems);
    redaction_check_write(old, request, problems);
    json_t *finalizers = json_at(request, "metadata.finalizers");
    if (json_array_has_text(finalizers, ORPHAN_FINALIZER) &&
        json_array_has_text(finalizers, FOREGROUND_FINALIZER) && adds_finalizer(before, finalizers))
        problems_add(problems, SEVERITY_ERROR, "metadata.finalizers",
                     ORPHAN_FINALIZER " and " FOREGROUND_FINALIZER
                                      " contradict each other; keep one");
    if (!before)
        return create(runtime, request, problems, error);
    Object *object = update(runtime, before, old, request, problems, error);
    if (object && !is_same_but_metadata(old, object))
        object->metadata.generation = before->metadata.generation + 1;
    return object;
}

/* Takes ownership of `admitted`, which is NULL after an error. */
static gboolean replace(Object *object, Object *admitted)
{
    if (admitted)
        type_update(object->kind->type, object, admitted);
    object_unref(admitted);
    return admitted != NULL;
}

gboolean admit_create(const Runtime *runtime, MutableObject object, Problems *problems,
                      GError **error)
{
    g_autoptr(json_t) json = object_to_json(object.object);
    return replace(object.object, create(runtime, json, problems, error));
}

gboolean admit_update(const Runtime *runtime, AnyObject before, MutableObject object,
                      Problems *problems, GError **error)
{
    g_autoptr(json_t) old = object_to_json(before), json = object_to_json(object.object);
    return replace(object.object, update(runtime, before.object, old, json, problems, error));
}

gboolean admit_check(const Runtime *runtime, AnyObject before, MutableObject object,
                     Problems *problems, GError **error)
{
    g_autoptr(json_t) old = object_to_json(before), json = object_to_json(object.object);
    return replace(object.object, check(runtime, before.object, old, json, problems, error));
}
