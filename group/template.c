#include "group/template.h"

#include "api/placeholders.h"
#include "model/membership.h"

char *template_digest(const InstanceGroup *group)
{
    /* The fields are removed from the JSON, which would keep a list that was written as []. */
    g_autoptr(json_t) spec = typed_to_json(&group->spec.template.spec);
    json_object_del(spec, "instanceClassName");
    json_object_del(spec, "updatePolicy");
    json_object_del(spec, "topologySpreadConstraints");
    if (typed_equal(&group->spec.template.spec.cloud_init, NULL))
        json_object_del(spec, "cloudInit");
    return json_digest(spec);
}

char *template_instance_name(const InstanceGroup *group, gint64 index)
{
    return g_strdup_printf("%s-%" G_GINT64_FORMAT, object_name(group), index);
}

Instance *template_new_instance(const InstanceGroup *group, gint64 index)
{
    g_autofree char *name = template_instance_name(group, index);
    Instance *instance = as_instance(object_new(KIND_INSTANCE, object_namespace(group), name));
    object_set_owner(instance, group);
    template_put_metadata(group, index, instance);
    template_put_spec(group, index, instance);
    return instance;
}

void template_put_metadata(const InstanceGroup *group, gint64 index, Instance *instance)
{
    const TemplateMeta *metadata = &group->spec.template.metadata;
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, index);
    object_sync_metadata(instance, &metadata->labels, &metadata->annotations,
                         TEMPLATE_KEYS_ANNOTATION);
    map_set(&instance->metadata.labels, GROUP_LABEL, object_name(group));
    map_set(&instance->metadata.labels, INDEX_LABEL, number);
}

void template_put_spec(const InstanceGroup *group, gint64 index, Instance *instance)
{
    InstanceSpec *spec = &instance->spec;
    typed_set(spec, &group->spec.template.spec);
    spec->update_policy = UPDATE_POLICY_MANUAL;

    const char *OWNED *patterns[] = { &spec->cloud_init.user_data, &spec->cloud_init.secret_name,
                                      &spec->virtual_machine_ip_address_name };
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, index);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (*patterns[i])
            text_take(patterns[i], placeholders_fill(*patterns[i], object_name(instance), number));

    g_autofree char *digest = template_digest(group);
    object_annotate(instance, TEMPLATE_ANNOTATION, digest);
}
