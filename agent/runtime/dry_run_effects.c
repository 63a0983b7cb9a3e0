#include "agent/runtime/dry_run_effects.h"

void effects_add(DryRunEffects *effects, const json_t *object, const char *action,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    KindId kind = object_kind(object)->id == KIND_DISK ? KIND_DISK : KIND_VM;
    g_autofree char *owner = effects->owner ? object_key(effects->owner) : NULL;
    json_array_append_new(
        effects->list,
        json_pack("{s:s, s:s, s:s, s:s, s:s+, s:s*}", "kind", kinds[kind].name, "namespace",
                  object_namespace(object), "name", object_name(object), "action", action,
                  "message", effects->is_dry_run ? "would " : "will ", message, "through", owner));
}

json_t *effects_find_object(const DryRunEffects *effects, const json_t *object, KindId kind,
                            const char *name)
{
    return store_find(effects->agent->store, kind, object_namespace(object), name);
}

const json_t *effects_find_class(const DryRunEffects *effects, const char *name)
{
    return json_text_is(effects->assumed_class, "metadata.name", name)
               ? effects->assumed_class
               : store_find(effects->agent->store, KIND_INSTANCE_CLASS, NULL, name);
}
