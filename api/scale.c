#include "api/scale.h"

#include "base/error.h"
#include "base/text.h"

json_t *scale_of(const json_t *group)
{
    static const char *const fields[] = {
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
        "metadata.resourceVersion",
        "metadata.creationTimestamp",
        "spec.replicas",
        "status.selector",
    };
    json_t *scale = json_pack("{s:s, s:s}", "apiVersion", "autoscaling/v1", "kind", "Scale");
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_put(scale, fields[i], json_incref(json_at(group, fields[i])));
    json_put(scale, "status.replicas", json_integer(json_integer_at(group, "status.replicas")));
    return scale;
}

json_t *scale_apply(const json_t *group, const json_t *scale, GError **error)
{
    static const char *const echoed[] = { "metadata.name", "metadata.namespace", "metadata.uid",
                                          "metadata.resourceVersion" };
    /* Go's clients leave out a 0. A misspelt field must not pass for that, and delete them all. */
    json_t *spec = json_at(scale, "spec"), *replicas = json_at(spec, "replicas");
    if (!json_is_object(spec) || json_object_size(spec) > (replicas != NULL) ||
        json_is_null(replicas) ||
        (json_at(scale, "kind") && !json_text_is(scale, "kind", "Scale"))) {
        fail(error, ERROR_BAD_REQUEST,
             "the body must be a Scale whose spec has only replicas, such as {\"spec\": "
             "{\"replicas\": 3}}");
        return NULL;
    }
    json_t *edited = json_deep_copy(group);
    json_put(edited, "spec.replicas", replicas ? json_incref(replicas) : json_integer(0));
    for (size_t i = 0; i < G_N_ELEMENTS(echoed); i++)
        if (!text_is_empty(json_text_at(scale, echoed[i])))
            json_put_text(edited, echoed[i], json_text_at(scale, echoed[i]));
    return edited;
}

void scale_keep_replicas(const json_t *before, json_t *object)
{
    json_t *spec = json_at(object, "spec"), *given = json_at(spec, "replicas");
    if (json_is_object(spec) && (!given || json_is_null(given)))
        json_put(spec, "replicas", json_incref(json_at(before, "spec.replicas")));
}
