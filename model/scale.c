#include "model/scale.h"

#include "api/schema.h"
#include "base/error.h"
#include "base/text.h"

json_t *scale_of(const InstanceGroup *group)
{
    const ObjectMeta *metadata = &group->metadata;
    return json_pack("{s:s, s:s, s:{s:s*, s:s*, s:s*, s:s*, s:s*}, s:{s:I}, s:{s:s*, s:I}}",
                     "apiVersion", "autoscaling/v1", "kind", "Scale", "metadata", "name",
                     metadata->name, "namespace", metadata->namespace, "uid", metadata->uid,
                     "resourceVersion", metadata->resource_version, "creationTimestamp",
                     metadata->creation_timestamp, "spec", "replicas",
                     (json_int_t)group->spec.replicas, "status", "selector", group->status.selector,
                     "replicas", (json_int_t)group->status.replicas);
}

void scale_restore_zero(json_t *scale)
{
    json_t *spec = json_at(scale, "spec");
    if (json_is_object(spec) && !json_at(spec, "replicas") &&
        (json_at(scale, "status.replicas") || json_at(scale, "metadata.resourceVersion")))
        json_put(spec, "replicas", json_integer(0));
}

static gboolean check_scale(const json_t *scale, GError **error)
{
    json_t *common = json_at(kind_schema(&kinds[KIND_INSTANCE_GROUP], NULL), "properties");
    g_autoptr(json_t) schema =
        json_pack("{s:s, s:o}", "type", "object", "properties", json_copy(common));
    json_put(schema, "properties.kind",
             json_pack("{s:s, s:[s]}", "type", "string", "enum", "Scale"));
    json_put(schema, "properties.spec", json_pack("{s:s}", "type", "object"));
    json_put_text(schema, "properties.spec.properties.replicas.type", "integer");
    g_autoptr(json_t) copy = json_deep_copy(scale);
    g_autoptr(Problems) problems = problems_new();
    json_put(copy, "status", NULL);
    schema_apply(schema, copy, problems);
    if (!json_at(copy, "spec.replicas"))
        problems_add(problems, SEVERITY_ERROR, "spec.replicas",
                     "is required; to delete every instance, write 0");
    g_autofree char *causes = problems_join(problems, SEVERITY_ERROR);
    return !*causes || fail(error, ERROR_BAD_REQUEST, "the Scale is invalid: %s", causes);
}

json_t *scale_apply(const InstanceGroup *group, const json_t *scale, GError **error)
{
    static const char *const precondition_fields[] = { "metadata.name", "metadata.namespace",
                                                       "metadata.uid", "metadata.resourceVersion" };
    if (!check_scale(scale, error))
        return NULL;
    json_t *edited = object_to_json(group);
    json_put(edited, "spec.replicas", json_incref(json_at(scale, "spec.replicas")));
    for (size_t i = 0; i < G_N_ELEMENTS(precondition_fields); i++)
        if (!text_is_empty(json_text_at(scale, precondition_fields[i])))
            json_put_text(edited, precondition_fields[i],
                          json_text_at(scale, precondition_fields[i]));
    return edited;
}

void scale_keep_replicas(const InstanceGroup *before, json_t *object)
{
    json_t *spec = json_at(object, "spec"), *given = json_at(spec, "replicas");
    if (json_is_object(spec) && (!given || json_is_null(given)))
        json_put(spec, "replicas", json_integer(before->spec.replicas));
}
