#include "agent/runtime/dry_run_effects.h"

#include "base/text.h"

void effects_add(DryRunEffects *effects, AnyObject any, const char *action, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_strconcat(effects->is_dry_run ? "would " : "will ", rest, NULL);
    g_autofree char *owner = effects->owner ? object_key(effects->owner) : NULL;
    Effect effect = {
        .kind = &kinds[any.object->kind->id == KIND_DISK ? KIND_DISK : KIND_VM],
        .namespace = object_namespace(any),
        .name = object_name(any),
        .action = action,
        .message = message,
        .through = owner,
    };
    list_append(effects->list, &effect);
}

const Object *effects_find_object(const DryRunEffects *effects, AnyObject any, KindId kind,
                                  const char *name)
{
    return store_find(effects->runtime->store, kind, object_namespace(any), name);
}

const InstanceClass *effects_find_class(const DryRunEffects *effects, const char *name)
{
    return text_equal(object_name(effects->assumed_class), name)
               ? effects->assumed_class
               : as_instance_class(
                     store_find(effects->runtime->store, KIND_INSTANCE_CLASS, NULL, name));
}
