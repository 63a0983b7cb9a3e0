#include "agent/runtime/admission.h"

#include "agent/runtime/reconcile.h"
#include "api/propagation.h"
#include "api/schema.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "model/annotations.h"
#include "model/redaction.h"
#include "model/scale.h"
#include "model/sizing.h"
#include "model/validate.h"

static void generate_name(const Agent *agent, json_t *object)
{
    static const char letters[] = "bcdfghjklmnpqrstvwxz2456789";
    const char *prefix = json_text_at(object, "metadata.generateName");
    if (text_is_empty(prefix) || !text_is_empty(object_name(object)))
        return;
    do {
        char suffix[6] = "";
        for (size_t i = 0; i < sizeof suffix - 1; i++)
            suffix[i] = letters[g_random_int_range(0, sizeof letters - 1)];
        g_autofree char *name = g_strdup_printf("%.58s%s", prefix, suffix);
        json_put_text(object, "metadata.name", name);
    } while (store_find(agent->store, object_kind(object)->id, object_namespace(object),
                        object_name(object)));
}

gboolean admit_check(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                     GError **error)
{
    const Kind *kind = object_kind(object);
    if (json_is_deeper_than(object, JSON_MAX_DEPTH))
        return fail(error, ERROR_BAD_REQUEST, "the object is nested deeper than %d levels",
                    JSON_MAX_DEPTH);
    g_autofree char *text = json_print(object);
    size_t length = strlen(text);
    if (length > JSON_MAX_BYTES || json_text_count_values(text, length) > JSON_MAX_VALUES)
        return fail(error, ERROR_TOO_LARGE,
                    "the object is larger than 3 MiB, or has more than 100,000 values");

    validate_object(object, problems);
    /* A class that uses unavailable features is valid; its instances are refused instead. */
    if (kind->id == KIND_INSTANCE_CLASS)
        problems_tolerate_unsupported(problems);
    if (!object_name(object) && !problems_have_severity(problems, SEVERITY_ERROR))
        problems_add(problems, SEVERITY_ERROR, "metadata.name", "is required");
    if (!problems_have_severity(problems, SEVERITY_ERROR)) {
        if (before)
            schema_check_immutable(kind_schema(kind, NULL), (json_t *)before, object, problems);
        if (reconciler_of(agent, object)->admit)
            reconciler_of(agent, object)->admit(agent, before, object, problems);
    }
    if (!problems_have_severity(problems, SEVERITY_UNSUPPORTED))
        return TRUE;
    g_autofree char *name = text_quote(object_name(object) ? object_name(object) : "");
    g_autofree char *causes = problems_join(problems, SEVERITY_UNSUPPORTED);
    return fail(error, ERROR_INVALID, "%s %s is invalid: %s", kind->name, name, causes);
}

/* Copies the fields that only the agent writes from `before`, which may be NULL. */
static void restore_agent_fields(const json_t *before, json_t *object)
{
    static const char *const fields[] = {
        "metadata.uid",
        "metadata.resourceVersion",
        "metadata.generation",
        "metadata.creationTimestamp",
        "metadata.deletionTimestamp",
        "metadata.deletionGracePeriodSeconds",
        "metadata.selfLink",
        "metadata.managedFields",
        "status",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_put(object, fields[i], json_incref(json_at(before, fields[i])));
}

gboolean admit_create(const Agent *agent, json_t *object, Problems *problems, GError **error)
{
    generate_name(agent, object);
    if (!admit_check(agent, NULL, object, problems, error))
        return FALSE;
    g_autofree char *key = object_key(object);
    g_autofree char *label = object_label(object);
    json_t *existing = store_get(agent->store, key);
    if (existing)
        return fail(error, ERROR_ALREADY_EXISTS, "%s already exists%s", label,
                    object_is_deleting(existing) ? ", and is being deleted; wait until it is gone"
                                                 : "");

    g_autofree char *uid = g_uuid_string_random();
    g_autofree char *now = clock_format(clock_now_s());
    restore_agent_fields(NULL, object);
    json_put_text(object, "metadata.uid", uid);
    json_put_text(object, "metadata.creationTimestamp", now);
    json_put(object, "metadata.generation", json_integer(1));
    if (reconciler_of(agent, object)->reconcile) {
        json_put(object, "status", json_pack("{s:i, s:[]}", "observedGeneration", 0, "conditions"));
        status_report(json_at(object, "status"), "Pending", "Accepted", NULL, "not ready yet");
    }
    return TRUE;
}

static gboolean is_stale(const json_t *before, const json_t *object, const char *field)
{
    return !text_is_empty(json_text_at(object, field)) && !json_same_at(before, object, field);
}

static gboolean adds_finalizer(const json_t *before, const json_t *object)
{
    size_t i;
    json_t *finalizer;
    json_array_foreach (json_at(object, "metadata.finalizers"), i, finalizer)
        if (!json_array_has_text(json_at(before, "metadata.finalizers"),
                                 json_string_value(finalizer)))
            return TRUE;
    return FALSE;
}

gboolean admit_update(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                      GError **error)
{
    g_autofree char *label = object_label(before);
    if (is_stale(before, object, "metadata.resourceVersion") ||
        is_stale(before, object, "metadata.uid"))
        return fail(error, ERROR_CONFLICT,
                    "%s has changed since it was read; get it again, and repeat the change", label);
    /* The clean-up may be half done, so a new finalizer could not delay it. */
    if (object_is_deleting(before) && adds_finalizer(before, object))
        problems_add(problems, SEVERITY_ERROR, "metadata.finalizers",
                     "none can be added to an object that is being deleted");
    if (object_kind(before)->id == KIND_INSTANCE_GROUP)
        scale_keep_replicas(before, object);
    if (!admit_check(agent, before, object, problems, error))
        return FALSE;

    restore_agent_fields(before, object);
    g_autoptr(json_t) content = json_copy(object);
    json_put(content, "metadata", json_incref(json_at(before, "metadata")));
    /* The sizing annotations count as part of a VM's spec. */
    if (!json_same(content, before) ||
        sizing_annotations_differ(before, object, "metadata.annotations"))
        json_put(object, "metadata.generation",
                 json_integer(json_integer_at(before, "metadata.generation") + 1));
    return TRUE;
}

gboolean admit_request(const Agent *agent, const json_t *before, json_t *object, Problems *problems,
                       GError **error)
{
    annotations_check(before, object, problems);
    redaction_check_write(before, object, problems);
    if (object_has_finalizer(object, ORPHAN_FINALIZER) &&
        object_has_finalizer(object, FOREGROUND_FINALIZER) && adds_finalizer(before, object))
        problems_add(problems, SEVERITY_ERROR, "metadata.finalizers",
                     ORPHAN_FINALIZER " and " FOREGROUND_FINALIZER
                                      " contradict each other; keep one");
    return before ? admit_update(agent, before, object, problems, error)
                  : admit_create(agent, object, problems, error);
}
