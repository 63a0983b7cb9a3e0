#include "model/membership.h"

#include "api/placeholders.h"
#include "base/text.h"

const OwnerReference *membership_owner(AnyObject instance)
{
    list_foreach (owner, &OR_EMPTY(instance.object)->metadata.owner_references)
        if (text_equal(owner->kind, kinds[KIND_INSTANCE_GROUP].name))
            return owner;
    return NULL;
}

gboolean membership_restart_is_pending(const Instance *instance)
{
    const char *request = object_annotation(instance, RESTART_ANNOTATION);
    return request && !text_equal(instance->status.restart.order, request);
}

void membership_end(MutableObject instance)
{
    static const char *const annotations[] = {
        APPROVED_ANNOTATION, DRAINED_ANNOTATION,  DRAIN_ANNOTATION,         UPDATE_ANNOTATION,
        RESTART_ANNOTATION,  TEMPLATE_ANNOTATION, TEMPLATE_KEYS_ANNOTATION,
    };
    const OwnerReference *owner = membership_owner(instance.object);
    if (!owner)
        return;
    object_drop_owner(instance, owner->uid);
    map_set(&instance.object->metadata.labels, GROUP_LABEL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(annotations); i++)
        object_annotate(instance, annotations[i], NULL);
}

GBytes *membership_fill_userdata(GBytes *userdata, const Vm *vm)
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
