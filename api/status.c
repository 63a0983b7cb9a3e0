#include "api/status.h"

#include "base/clock.h"

json_t *condition_find(const json_t *status, const char *type)
{
    size_t i;
    json_t *condition;
    json_array_foreach (json_at(status, "conditions"), i, condition)
        if (g_ascii_strcasecmp(json_text_at(condition, "type"), type) == 0)
            return condition;
    return NULL;
}

gboolean condition_is_true(const json_t *status, const char *type)
{
    return json_text_is(condition_find(status, type), "status", "True");
}

void condition_set(json_t *status, const char *type, gboolean is_true, const char *reason,
                   const char *message)
{
    json_t *condition = condition_find(status, type);
    if (!condition) {
        condition = json_pack("{s:s}", "type", type);
        json_array_append_new(json_ensure_array(status, "conditions"), condition);
    }
    const char *value = is_true ? "True" : "False";
    if (!json_text_is(condition, "status", value)) {
        g_autofree char *now = clock_format(clock_now_s());
        json_put_text(condition, "status", value);
        json_put_text(condition, "lastTransitionTime", now);
    }
    json_put_text(condition, "reason", reason);
    json_put_text(condition, "message", message ? message : "");
}

void condition_remove(json_t *status, const char *type)
{
    json_t *conditions = json_at(status, "conditions");
    for (size_t i = json_array_size(conditions); i-- > 0;)
        if (json_text_is(json_array_get(conditions, i), "type", type))
            json_array_remove(conditions, i);
}

void status_report(json_t *status, const char *phase, const char *state, const char *tip,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    json_t *summary = json_pack("{s:s}", "state", state);
    json_put_text(summary, "message", message);
    json_put_text(summary, "tip", tip);
    json_put_text(status, "phase", phase);
    json_put(status, "summary", summary);
}

void condition_set_from_summary(json_t *status, const char *type, gboolean is_true)
{
    condition_set(status, type, is_true, json_text_at(status, "summary.state"),
                  json_text_at(status, "summary.message"));
}
