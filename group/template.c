#include "group/template.h"

#include "api/object.h"
#include "api/placeholders.h"
#include "model/membership.h"

char *template_digest(const json_t *group)
{
    g_autoptr(json_t) spec = json_copy(json_at(group, "spec.template.spec"));
    json_put(spec, "instanceClassName", NULL);
    json_put(spec, "updatePolicy", NULL);
    json_put(spec, SPREAD_FIELD, NULL);
    if (!json_object_size(json_at(spec, "cloudInit")))
        json_put(spec, "cloudInit", NULL);
    return json_digest(spec);
}

char *template_instance_name(const json_t *group, gint64 index)
{
    return g_strdup_printf("%s-%" G_GINT64_FORMAT, object_name(group), index);
}

json_t *template_new_instance(const json_t *group, gint64 index)
{
    g_autofree char *name = template_instance_name(group, index);
    json_t *instance = object_new(KIND_INSTANCE, object_namespace(group), name);
    object_set_owner(instance, group);
    template_put_metadata(group, index, instance);
    template_put_spec(group, index, instance);
    return instance;
}

void template_put_metadata(const json_t *group, gint64 index, json_t *instance)
{
    object_sync_metadata(instance, json_at(group, "spec.template.metadata"),
                         TEMPLATE_KEYS_ANNOTATION);
    json_t *metadata = json_at(instance, "metadata");
    json_object_set(json_at(metadata, "labels"), GROUP_LABEL, json_at(group, "metadata.name"));
    json_object_set_new(json_at(metadata, "labels"), INDEX_LABEL,
                        json_sprintf("%" G_GINT64_FORMAT, index));
}

void template_put_spec(const json_t *group, gint64 index, json_t *instance)
{
    static const char *const patterns[] = { "cloudInit.userData", "cloudInit.secretName",
                                            "virtualMachineIPAddressName" };
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, index);
    json_t *spec = json_deep_copy(json_at(group, "spec.template.spec"));
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        const char *pattern = json_text_at(spec, patterns[i]);
        g_autofree char *text =
            pattern ? placeholders_fill(pattern, object_name(instance), number) : NULL;
        json_put_text(spec, patterns[i], text);
    }
    json_put_text(spec, "updatePolicy", "Manual");
    json_put(instance, "spec", spec);

    g_autofree char *digest = template_digest(group);
    object_annotate(instance, TEMPLATE_ANNOTATION, digest);
}
