#include "agent/runtime/blocker.h"

Blocker *blocker_new(Reason reason, const char *tip, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return typed_dup(&(Blocker){ .state = reason, .message = message, .tip = tip });
}

Blocker *blocker_wait_for(const Store *store, Reason reason, KindId kind, const char *namespace,
                          const char *name)
{
    const Object *other = store_find(store, kind, namespace, name);
    g_autofree char *label = kind_label(&kinds[kind], name);
    if (!other) {
        g_autofree char *tip =
            g_strdup_printf("Create the %s %s, or correct the name.", kinds[kind].name, name);
        return blocker_new(reason, tip, "%s does not exist", label);
    }
    if (object_is_deleting(other))
        return blocker_new(reason, "Create it again once it is gone.", "%s is being deleted",
                           label);
    const char *cause = other->status.summary.message;
    return blocker_new(reason, other->status.summary.tip, "%s: %s", label,
                       cause ? cause : "not ready yet");
}

Blocker *blocker_set_condition(MutableObject any, const char *type, Blocker *blocker)
{
    if (blocker)
        condition_set(any, type, FALSE, reason_name(blocker->state), blocker->message);
    else
        condition_set(any, type, TRUE, type, NULL);
    return blocker;
}

void blocker_report(MutableObject any, Blocker *blocker)
{
    status_report_summary(any, blocker);
    typed_free(blocker);
}
