#include "api/status.h"

#include "base/clock.h"

const Condition *condition_find(AnyObject any, const char *type)
{
    list_foreach (condition, &OR_EMPTY(any.object)->status.conditions)
        if (condition->type && g_ascii_strcasecmp(condition->type, type) == 0)
            return condition;
    return NULL;
}

gboolean condition_is_true(AnyObject any, const char *type)
{
    return OR_EMPTY(condition_find(any, type))->status == CONDITION_STATUS_TRUE;
}

gboolean condition_is_false(AnyObject any, const char *type)
{
    return OR_EMPTY(condition_find(any, type))->status == CONDITION_STATUS_FALSE;
}

void condition_set(MutableObject any, const char *type, gboolean is_true, const char *reason,
                   const char *message)
{
    Condition *condition = (Condition *)condition_find(any.object, type);
    if (!condition)
        condition = list_append(&any.object->status.conditions, &(Condition){ .type = type });
    ConditionStatus status = is_true ? CONDITION_STATUS_TRUE : CONDITION_STATUS_FALSE;
    if (condition->status != status)
        text_take(&condition->last_transition_time, clock_format(clock_now_s()));
    condition->status = status;
    text_set(&condition->reason, reason);
    text_set(&condition->message, message ? message : "");
}

void condition_set_from_summary(MutableObject any, const char *type, gboolean is_true)
{
    condition_set(any, type, is_true, status_state_name(any.object),
                  any.object->status.summary.message);
}

void condition_remove(MutableObject any, const char *type)
{
    ConditionList *conditions = &any.object->status.conditions;
    const Condition *condition = condition_find(any.object, type);
    if (condition)
        list_remove(conditions, (guint)(condition - conditions->items));
}

void status_report_summary(MutableObject any, const Summary *summary)
{
    CommonStatus *status = &any.object->status;
    status->phase = reason_phase(any.object->kind, summary->state);
    if (!typed_equal(&status->summary, summary))
        typed_set(&status->summary, summary);
}

void status_report(MutableObject any, Reason reason, const char *tip, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    status_report_summary(any, &(Summary){ .state = reason, .message = message, .tip = tip });
}

const char *status_state_name(AnyObject any)
{
    const Summary *summary = &OR_EMPTY(any.object)->status.summary;
    return summary->state ? reason_name(summary->state)
                          : json_text_at(extra_fields(&summary->extra), "state");
}

const char *status_phase_name(AnyObject any)
{
    const CommonStatus *status = &OR_EMPTY(any.object)->status;
    return status->phase ? phase_name(status->phase)
                         : json_text_at(extra_fields(&status->extra), "phase");
}
