#include "agent/runtime/dry_run_effects.h"

void forecast_add(Forecast *forecast, const json_t *object, const char *action, const char *format,
                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    KindId kind = object_kind(object)->id == KIND_DISK ? KIND_DISK : KIND_VM;
    g_autofree char *owner = forecast->owner ? object_key(forecast->owner) : NULL;
    json_array_append_new(
        forecast->effects,
        json_pack("{s:s, s:s, s:s, s:s, s:s+, s:s*}", "kind", kinds[kind].name, "namespace",
                  object_namespace(object), "name", object_name(object), "action", action,
                  "message", forecast->is_dry_run ? "would " : "will ", message, "through", owner));
}

json_t *forecast_find(const Forecast *forecast, const json_t *object, KindId kind, const char *name)
{
    return store_find(forecast->agent->store, kind, object_namespace(object), name);
}

const json_t *forecast_find_class(const Forecast *forecast, const char *name)
{
    return json_text_is(forecast->assumed_class, "metadata.name", name)
               ? forecast->assumed_class
               : store_find(forecast->agent->store, KIND_INSTANCE_CLASS, NULL, name);
}
