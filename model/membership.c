#include "model/membership.h"

#include "api/object.h"
#include "api/placeholders.h"

json_t *membership_owner(const json_t *instance)
{
    size_t i;
    json_t *owner;
    json_array_foreach (json_at(instance, "metadata.ownerReferences"), i, owner)
        if (object_kind(owner) == &kinds[KIND_INSTANCE_GROUP])
            return owner;
    return NULL;
}

gboolean membership_restart_is_pending(const json_t *instance, const json_t *status)
{
    const char *request = object_annotation(instance, RESTART_ANNOTATION);
    return request && !json_text_is(status, "restart.order", request);
}

void membership_end(json_t *instance)
{
    static const char *const annotations[] = {
        APPROVED_ANNOTATION, DRAINED_ANNOTATION,  DRAIN_ANNOTATION,         UPDATE_ANNOTATION,
        RESTART_ANNOTATION,  TEMPLATE_ANNOTATION, TEMPLATE_KEYS_ANNOTATION,
    };
    json_t *owner = membership_owner(instance);
    if (!owner)
        return;
    object_drop_owner(instance, json_text_at(owner, "uid"));
    json_object_del(json_at(instance, "metadata.labels"), GROUP_LABEL);
    for (size_t i = 0; i < G_N_ELEMENTS(annotations); i++)
        object_annotate(instance, annotations[i], NULL);
}

GBytes *membership_fill_userdata(GBytes *userdata, const json_t *vm)
{
    const char *index = object_label_value(vm, INDEX_LABEL);
    gsize length = 0;
    const char *bytes = userdata ? g_bytes_get_data(userdata, &length) : NULL;
    if (!index || !length || !g_utf8_validate_len(bytes, length, NULL))
        return userdata ? g_bytes_ref(userdata) : NULL;
    g_autofree char *text = g_strndup(bytes, length);
    char *filled = placeholders_fill(text, object_name(vm), index);
    return g_bytes_new_take(filled, strlen(filled));
}
